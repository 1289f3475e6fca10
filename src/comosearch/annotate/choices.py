"""The names of the classifiers and combinations. The command line imports this, so it is light."""

from enum import StrEnum


class Classifier(StrEnum):
    nearest = "nearest"
    svm_one = "svm-one"
    svm_all = "svm-all"
    network = "network"
    bayes = "bayes"
    ridge = "ridge"


class Combination(StrEnum):
    concatenate = "concatenate"
    vote = "vote"
    average = "average"
