"""Classifiers that scikit-learn fits, kept as plain arrays and applied with NumPy.

A saved model therefore depends on no version of scikit-learn, and tagging never imports it.
"""

import warnings
from itertools import pairwise

import numpy as np

from comosearch.annotate.choices import Classifier

Arrays = dict[str, np.ndarray]

GAMMA = 0.4
"""Of the Gaussian kernel, for vectors whose variances sum to 1. Saved models rely on it."""
SVM_COST = 30.0
BAYES_SMOOTHING = 0.01

MOST_CENTRES = 2500


def hidden_units(inputs: int, outputs: int) -> int:
    """The size of the network's hidden layer, by the first paper's rule."""
    return int(1 + np.sqrt(inputs * (outputs + 2)))


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Between each row of `a` and each row of `b`."""
    distances = a @ b.T
    distances *= -2
    distances += np.vecdot(a, a)[:, None]
    distances += np.vecdot(b, b)
    return distances.clip(0, out=distances)


def fit_classifier(
    kind: Classifier, vectors: np.ndarray, classes: np.ndarray, weights: np.ndarray | None = None
) -> Arrays:
    """Learn `classes`, numbered from 0 with no gaps, from (n, size) `vectors`.

    The SVMs and the ridge heed `weights`.
    """
    weights = np.ones(len(classes)) if weights is None else weights / weights.mean()
    return _KINDS[kind][0](vectors, classes, weights)


def class_scores(kind: Classifier, arrays: Arrays, vectors: np.ndarray) -> np.ndarray:
    """(n, classes), where the highest in a row is the class that scikit-learn would predict."""
    return _KINDS[kind][1](arrays, vectors)


def _kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    exponents = squared_distances(a, b)
    exponents *= -GAMMA
    return np.exp(exponents, out=exponents)


def _fit_nearest(vectors: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> Arrays:
    order = np.argsort(classes, kind="stable")
    return {"centres": vectors[order], "starts": np.unique(classes[order], return_index=True)[1]}


def _score_nearest(arrays: Arrays, vectors: np.ndarray) -> np.ndarray:
    distances = squared_distances(vectors, arrays["centres"])
    return -np.sqrt(np.minimum.reduceat(distances, arrays["starts"], axis=1))


def _svm_input(vectors: np.ndarray) -> tuple[np.ndarray, dict]:
    """BLAS computes the kernel far faster than libsvm does, as long as it fits in memory."""
    if len(vectors) <= 2 * MOST_CENTRES:
        return _kernel(vectors, vectors).astype(float), {"kernel": "precomputed", "C": SVM_COST}
    return vectors, {"gamma": GAMMA, "C": SVM_COST}


def _fit_svm_one(vectors: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> Arrays:
    from sklearn.svm import SVC

    given, settings = _svm_input(vectors)
    svm = SVC(**settings).fit(given, classes, weights)
    sign = -1 if len(svm.classes_) == 2 else 1  # scikit-learn turns a lone pair around.
    return {
        "centres": vectors[svm.support_],
        "ends": np.cumsum(svm.n_support_),
        "weights": sign * svm.dual_coef_.T,
        "offsets": sign * svm.intercept_,
    }


def _score_svm_one(arrays: Arrays, vectors: np.ndarray) -> np.ndarray:
    kernel, count = _kernel(vectors, arrays["centres"]), len(arrays["ends"])
    spans = pairwise([0, *arrays["ends"]])
    parts = np.array([kernel[:, a:b] @ arrays["weights"][a:b] for a, b in spans])
    first, second = np.triu_indices(count, 1)
    duels = np.zeros((count, count, len(vectors)))
    duels[first, second] = parts[first, :, second - 1] + parts[second, :, first]
    duels[first, second] += arrays["offsets"][:, None]
    duels[second, first] = -duels[first, second]
    margins = duels.sum(axis=1)
    return ((duels > 0).sum(axis=1) + margins / (3 * (np.abs(margins) + 1))).T


def _fit_svm_all(vectors: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> Arrays:
    from sklearn.svm import SVC

    given, settings = _svm_input(vectors)
    duals, offsets = np.zeros((len(vectors), classes.max() + 1)), []
    for number in range(duals.shape[1]):
        svm = SVC(**settings).fit(given, classes == number, weights)
        duals[svm.support_, number] = svm.dual_coef_[0]
        offsets.append(svm.intercept_[0])
    used = duals.any(axis=1)
    return {"centres": vectors[used], "weights": duals[used], "offsets": np.array(offsets)}


def _fit_ridge(vectors: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> Arrays:
    from scipy.linalg import LinAlgWarning
    from sklearn.kernel_approximation import Nystroem
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.linear_model import Ridge

    targets = np.eye(classes.max() + 1, dtype=vectors.dtype)[classes]
    offsets, penalty = targets.mean(axis=0), 0.03
    if len(vectors) <= MOST_CENTRES:
        ridge = KernelRidge(penalty, kernel="precomputed")
        ridge.fit(_kernel(vectors, vectors), targets - offsets, weights.astype(vectors.dtype))
        return {"centres": vectors, "weights": ridge.dual_coef_, "offsets": offsets}
    # A fixed number of centres keeps training linear, and tagging as fast as with few examples.
    basis = Nystroem(gamma=GAMMA, n_components=MOST_CENTRES, random_state=0)
    ridge = Ridge(penalty, fit_intercept=False, copy_X=False)
    # Single precision halves the memory, and blurs only directions that the penalty mutes anyway.
    with warnings.catch_warnings(action="ignore", category=LinAlgWarning):
        ridge.fit(basis.fit_transform(vectors), targets - offsets, weights)
    duals = basis.normalization_.T @ ridge.coef_.T
    return {"centres": basis.components_, "weights": duals, "offsets": offsets}


def _score_kernel(arrays: Arrays, vectors: np.ndarray) -> np.ndarray:
    return _kernel(vectors, arrays["centres"]) @ arrays["weights"] + arrays["offsets"]


def _fit_network(vectors: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> Arrays:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    units = hidden_units(vectors.shape[1], classes.max() + 1)
    network = MLPClassifier(
        (units,), activation="tanh", solver="lbfgs", alpha=0.01, max_iter=200, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(vectors, classes)
    names = ("hidden_weights", "weights", "hidden_offsets", "offsets")
    return dict(zip(names, network.coefs_ + network.intercepts_, strict=True))


def _score_network(arrays: Arrays, vectors: np.ndarray) -> np.ndarray:
    hidden = np.tanh(vectors @ arrays["hidden_weights"] + arrays["hidden_offsets"])
    logits = hidden @ arrays["weights"] + arrays["offsets"]
    return np.hstack([-logits, logits]) / 2 if logits.shape[1] == 1 else logits


def _fit_bayes(vectors: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> Arrays:
    from sklearn.naive_bayes import GaussianNB

    bayes = GaussianNB(var_smoothing=BAYES_SMOOTHING).fit(vectors.astype(float), classes)
    return {"means": bayes.theta_, "variances": bayes.var_ + 1e-12, "priors": bayes.class_prior_}


def _score_bayes(arrays: Arrays, vectors: np.ndarray) -> np.ndarray:
    means, variances, vectors = arrays["means"], arrays["variances"], vectors.astype(float)
    misfits = vectors**2 @ (1 / variances).T - 2 * vectors @ (means / variances).T
    misfits += (means**2 / variances + np.log(variances)).sum(axis=1)
    return (np.log(arrays["priors"]) - misfits / 2) / means.shape[1]


_KINDS = {
    Classifier.nearest: (_fit_nearest, _score_nearest),
    Classifier.svm_one: (_fit_svm_one, _score_svm_one),
    Classifier.svm_all: (_fit_svm_all, _score_kernel),
    Classifier.network: (_fit_network, _score_network),
    Classifier.bayes: (_fit_bayes, _score_bayes),
    Classifier.ridge: (_fit_ridge, _score_kernel),
}
