import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from comosearch.annotate import classifiers
from comosearch.annotate.choices import Classifier, Combination
from comosearch.annotate.classifiers import class_scores, fit_classifier
from comosearch.annotate.predictor import Predictor, Recipe


def clouds(count, size, seed):
    classes = np.arange(size) % count
    return np.eye(6)[classes] + np.random.default_rng(seed).normal(0, 0.5, (size, 6)), classes


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("count", [2, 5])
@pytest.mark.parametrize("kind", ["nearest", "svm-one", "svm-all", "network", "bayes"])
def test_saved_arrays_predict_as_scikit_learn_does(kind, count):
    svm = {"C": classifiers.SVM_COST, "gamma": classifiers.GAMMA}
    units = int(1 + np.sqrt(6 * (count + 2)))
    reference = {
        "nearest": KNeighborsClassifier(1),
        "svm-one": SVC(break_ties=True, **svm),
        "svm-all": OneVsRestClassifier(SVC(**svm)),
        "network": MLPClassifier((units,), "tanh", solver="lbfgs", alpha=0.01, random_state=0),
        "bayes": GaussianNB(var_smoothing=classifiers.BAYES_SMOOTHING),
    }[kind]
    learned, (queries, _) = clouds(count, 80, 0), clouds(count, 300, 1)
    scores = class_scores(Classifier(kind), fit_classifier(Classifier(kind), *learned), queries)
    assert_array_equal(scores.argmax(axis=1), reference.fit(*learned).predict(queries))


@pytest.mark.parametrize("kind", [Classifier.ridge, Classifier.svm_one])
def test_the_method_for_many_examples_agrees_with_the_exact_one(kind, monkeypatch):
    (vectors, classes), (queries, _) = clouds(3, 400, 0), clouds(3, 300, 1)
    exact = class_scores(kind, fit_classifier(kind, vectors / 3, classes), queries / 3)
    monkeypatch.setattr(classifiers, "MOST_CENTRES", 150)
    large = class_scores(kind, fit_classifier(kind, vectors / 3, classes), queries / 3)
    assert (exact.argmax(axis=1) == large.argmax(axis=1)).mean() > 0.98


def test_a_vote_follows_the_majority_where_concatenation_follows_the_loudest():
    names, values = ("hu", "zernike", "legendre"), np.float32([[0], [1]])
    query = dict(zip(names, np.float32([[[0.4]], [[0.4]], [[3]]]), strict=True))
    chosen = {}
    for how in Combination:
        recipe = Recipe(names, Classifier.nearest, how)
        predictor = Predictor.fit(recipe, dict.fromkeys(names, values), np.arange(2), np.ones(2))
        chosen[how] = predictor.scores(query).argmax()
    assert chosen == {"vote": 0, "concatenate": 1, "average": 1}
