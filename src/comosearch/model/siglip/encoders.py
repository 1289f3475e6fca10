"""Embedding pictures, their regions and phrases. An embedding is a float32 unit vector."""

import os
import string
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from comosearch.common.arrays import as_rgb
from comosearch.common.errors import InputError
from comosearch.common.work import core_count
from comosearch.model.siglip import weights
from comosearch.model.siglip.sizes import CONTEXT, GRID, PATCH, SIDE

_END = 1  # The token that ends a phrase, and pads it.
_MOST_CHARACTERS = 2000
_MOST_TEXT_THREADS = 4
# Curly quotes and dashes, which phones and word processors swap in for what was typed.
_AS_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''''  ")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_loading = threading.Lock()


def embed_picture(rgb: np.ndarray) -> np.ndarray:
    """The embedding of a uint8 (height, width, 3) picture, which is squeezed into a square."""
    return _embed(rgb, np.ones((1, GRID**2), np.float32))[0]


def embed_regions(rgb: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The picture's embedding, then one for each region of a map that numbers them from 1.

    The picture passes through the model once, so a region is seen in its context.
    """
    if (labels == 1).all():
        return np.tile(embed_picture(rgb), (2, 1))
    rows, columns = (np.arange(size) * GRID // size for size in labels.shape)
    pairs = labels.astype(np.intp) * GRID**2 + rows[:, None] * GRID + columns
    counts = np.bincount(pairs.reshape(-1), minlength=(int(labels.max()) + 1) * GRID**2)
    counts = counts.reshape(-1, GRID**2)
    cover = (counts / counts.sum(axis=0).clip(1)).astype(np.float32)
    cover[0] = 1
    return _embed(rgb, cover)


def embed_text(phrase: str) -> np.ndarray:
    """The embedding of an English phrase."""
    words = np.array(tokenise(phrase), np.int64)
    return _run(weights.TEXT_GRAPH, {"words": words})[0]


def tokenise(phrase: str) -> list[int]:
    """A phrase as the model was taught to read it: lower case, with no punctuation, padded."""
    plain = phrase[:_MOST_CHARACTERS].encode(errors="ignore").decode().lower().translate(_AS_TYPED)
    words = _loaded(weights.VOCABULARY, _vocabulary).encode(
        " ".join(plain.translate(_NO_PUNCTUATION).split())
    )
    if len(words) >= CONTEXT or len(phrase) > _MOST_CHARACTERS:
        raise InputError("The phrase is too long. The model reads about 45 English words at most.")
    if not words:
        raise InputError("The phrase has no words. Say what the pictures show, as in 'a beach'.")
    return words + [_END] * (CONTEXT - len(words))


def _embed(rgb: np.ndarray, cover: np.ndarray) -> np.ndarray:
    square = Image.fromarray(as_rgb(rgb)).resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    patches = np.asarray(square).reshape(GRID, PATCH, GRID, -1).swapaxes(1, 2).reshape(GRID**2, -1)
    rows = _run(weights.PICTURE_GRAPH, {"patches": patches / np.float32(127.5) - 1, "cover": cover})
    return rows.astype(np.float16).astype(np.float32)  # What an index stores is then no different.


def _run(graph: str, inputs: dict[str, np.ndarray]) -> np.ndarray:
    [rows] = _loaded(graph, _session).run(None, inputs)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def _loaded(name: str, load: Callable[[Path], Any]) -> Any:
    with _loading:  # Or each thread would load its own copy.
        return _load_once(name, load)


@cache
def _load_once(name: str, load: Callable[[Path], Any]) -> Any:
    return load(weights.prepared_file(name))


def _session(path: Path) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Pictures come many at a time, one to a core. A phrase comes alone, and someone is waiting.
    alone = path.name == weights.TEXT_GRAPH
    options.intra_op_num_threads = min(core_count(), _MOST_TEXT_THREADS) if alone else 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def _vocabulary(path: Path) -> Any:
    from sentencepiece import SentencePieceProcessor

    return SentencePieceProcessor(model_proto=path.read_bytes())
