"""The CoMo descriptor: 24 fuzzy colours × 6 Hu-moment texture classes, at 3 bits a bin."""

from comosearch.como.codes import pack, quantise, tanimoto, unpack
from comosearch.como.descriptor import describe, describe_patches, histogram
from comosearch.como.parameters import Parameters

__all__ = [
    "Parameters",
    "describe",
    "describe_patches",
    "histogram",
    "pack",
    "quantise",
    "tanimoto",
    "unpack",
]
