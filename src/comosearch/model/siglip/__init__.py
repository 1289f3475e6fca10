"""SigLIP: one space of embeddings for pictures and English phrases, run by ONNX Runtime."""

from comosearch.model.siglip.encoders import embed_picture, embed_regions, embed_text
from comosearch.model.siglip.sizes import SIDE, WIDTH, WORKING_SIDE
from comosearch.model.siglip.weights import prepare

__all__ = [
    "SIDE",
    "WIDTH",
    "WORKING_SIDE",
    "embed_picture",
    "embed_regions",
    "embed_text",
    "prepare",
]
