"""Whether a picture or object is of a keyword's kind at all, judged by its embedding alone.

A keyword's prototype is the mean direction of its examples. No counter-example is needed, so
this is all that a model of one keyword consists of.
"""

import numpy as np
from scipy.special import expit

from comosearch.annotate.classifiers import Arrays
from comosearch.model.siglip.typical import centred, typical_embedding

_USUAL_COHERENCE = 0.6  # Taken for a keyword with one example.
_SHARE_WITH_RIVALS = 0.55
_SHARE_ALONE = 0.65
_LIMITS = (0.25, 0.7)  # Unrelated photos reach the first, and a burst would pass the second.
_SOFTNESS = 0.04


def fit_prototypes(embeddings: np.ndarray, classes: np.ndarray) -> Arrays:
    """Each keyword's prototype, and the least cosine to it that earns the keyword.

    That follows the examples' coherence: the mean cosine of each to the prototype of the others.
    """
    centre = typical_embedding()
    vectors, prototypes, coherences = centred(embeddings, centre), [], []
    for rows in (classes == number for number in range(classes.max() + 1)):
        own = vectors[rows]
        prototypes.append(total := own.sum(axis=0))
        held_out = np.vecdot(own, centred(total, own)).mean()
        coherences.append(held_out if len(own) > 1 else _USUAL_COHERENCE)
    coherence = np.array(coherences)
    # With no other keyword to take its near misses, a keyword must keep them out itself.
    alone = np.maximum(_SHARE_ALONE * coherence, coherence**2)
    limits = alone if len(prototypes) == 1 else _SHARE_WITH_RIVALS * coherence
    directions = centred(np.array(prototypes), np.zeros_like(centre))
    return {"centre": centre, "prototypes": directions, "limits": limits.clip(*_LIMITS)}


def belonging(fitted: Arrays, embeddings: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each embedding and the class that it was given: 0.5 at that class's limit."""
    cosines = np.vecdot(centred(embeddings, fitted["centre"]), fitted["prototypes"][classes])
    return expit((cosines - fitted["limits"][classes]) / _SOFTNESS)
