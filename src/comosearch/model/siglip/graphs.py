"""SigLIP's two transformers (Zhai and others, 2023) as ONNX graphs with int8 matrix products.

Each graph takes one picture or phrase. Activations are quantised by their range, so in a batch
one picture would change another's embedding.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from comosearch.model.siglip.sizes import CONTEXT, GRID, PATCH, WIDTH

Weights = Callable[[str], np.ndarray]
"""Gives a tensor by its name in the published checkpoint."""

MERGES: Mapping[int, int] = {3: 40, 5: 32, 7: 28, 9: 20}
"""How many of a picture's 196 tokens are merged away, by layer. Earlier or more costs accuracy."""

_LAYERS = 12
_HEADS = 12
_HEAD_WIDTH = WIDTH // _HEADS
_EPSILON = 1e-6
_LEVELS = 63  # Seven bits: with eight, a processor without VNNI overflows its 16-bit sums.
_RUNTIME_OPERATORS = {"DynamicQuantizeMatMul", "FastGelu"}


def picture_graph(weights: Weights, merges: Mapping[int, int] = MERGES) -> bytes:
    """From a picture's `patches`, and each region's `cover` of them, to a row for each region."""
    graph, count = _Graph(lambda name: weights(f"vision_model.{name}")), GRID**2
    kernel, bias = graph.affine("embeddings.patch_embedding")
    tokens = graph.add("MatMul", "patches", kernel.transpose(2, 3, 1, 0).reshape(-1, WIDTH))
    tokens = graph.add("Add", tokens, bias + graph.weights("embeddings.position_embedding.weight"))
    sizes, cover = graph.add("Identity", np.ones((count, 1), np.float32)), "cover"
    for layer in range(_LAYERS):
        name = f"encoder.layers.{layer}"
        tokens, keys = graph.attention(tokens, name, sizes)
        if merged := merges.get(layer):
            members, count = graph.match(keys, count, merged), count - merged
            sums = graph.add("MatMul", members, graph.add("Mul", tokens, sizes))
            sizes = graph.add("MatMul", members, sizes)
            tokens = graph.add("Div", sums, sizes)
            cover = graph.add("Gemm", cover, members, transB=1)
        tokens = graph.perceptron(tokens, name)
    pooled = graph.pool(graph.norm(tokens, "post_layernorm"), cover)
    hidden = graph.add(
        "FastGelu", graph.exact(graph.norm(pooled, "head.layernorm"), "head.mlp.fc1")
    )
    return graph.finish(
        graph.add("Add", pooled, graph.exact(hidden, "head.mlp.fc2")),
        helper.make_tensor_value_info("patches", TensorProto.FLOAT, [GRID**2, 3 * PATCH**2]),
        helper.make_tensor_value_info("cover", TensorProto.FLOAT, ["regions", GRID**2]),
    )


def text_graph(weights: Weights) -> bytes:
    """From the `words` of a padded phrase, as numbers, to its embedding."""
    graph = _Graph(lambda name: weights(f"text_model.{name}"))
    table = graph.weights("embeddings.token_embedding.weight").astype(np.float16)
    tokens = graph.add("Cast", graph.add("Gather", table, "words"), to=TensorProto.FLOAT)
    tokens = graph.add("Add", tokens, graph.weights("embeddings.position_embedding.weight"))
    for layer in range(_LAYERS):
        tokens, _ = graph.attention(tokens, f"encoder.layers.{layer}")
        if layer == _LAYERS - 1:  # The last token alone becomes the embedding.
            tokens = graph.add("Gather", tokens, np.array([CONTEXT - 1]))
        tokens = graph.perceptron(tokens, f"encoder.layers.{layer}")
    return graph.finish(
        graph.exact(graph.norm(tokens, "final_layer_norm"), "head"),
        helper.make_tensor_value_info("words", TensorProto.INT64, [CONTEXT]),
    )


class _Graph:
    """A graph under construction. Its methods take and return the names of values."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray, output: int = 0, **options: Any) -> str:
        """Append a node, of which one output is wanted. Arrays among `inputs` become constants."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        node = f"node{len(self._nodes)}"
        outputs = [f"{node}.{number}" for number in range(output + 1)]
        domain = "com.microsoft" if operator in _RUNTIME_OPERATORS else ""
        self._nodes.append(
            helper.make_node(operator, names, outputs, node, domain=domain, **options)
        )
        return outputs[-1]

    def _constant(self, array: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def finish(self, result: str, *inputs: Any) -> bytes:
        """The content of an ONNX file."""
        output = helper.make_tensor_value_info(result, TensorProto.FLOAT, [None, WIDTH])
        graph = helper.make_graph(self._nodes, "siglip", inputs, [output], self._constants)
        operators = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=9).SerializeToString()

    def affine(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self.weights(f"{name}.weight"), self.weights(f"{name}.bias")

    def norm(self, rows: str, name: str) -> str:
        return self.add("LayerNormalization", rows, *self.affine(name), epsilon=_EPSILON)

    def exact(self, rows: str, name: str) -> str:
        """A linear layer in float32."""
        return self.add("Gemm", rows, *self.affine(name), transB=1)

    def quantised(self, rows: str, matrix: np.ndarray, bias: np.ndarray | str = "") -> str:
        """`rows @ matrix.T + bias` in int8, with a scale for each output."""
        scales = np.abs(matrix).max(axis=1) / _LEVELS
        levels = np.rint(matrix.T / scales).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", rows, levels, scales, "", bias)

    def attention(self, tokens: str, layer: str, sizes: str | None = None) -> tuple[str, str]:
        """The tokens after self-attention, and their keys as (heads, head width, tokens)."""
        parts = [self.affine(f"{layer}.self_attn.{part}_proj") for part in "qkv"]
        matrix, bias = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        matrix[:WIDTH] *= _HEAD_WIDTH**-0.5
        bias[:WIDTH] *= _HEAD_WIDTH**-0.5
        joined = self.quantised(self.norm(tokens, f"{layer}.layer_norm1"), matrix, bias)
        joined = self.add("Reshape", joined, np.array([-1, 3, _HEADS, _HEAD_WIDTH]))
        queries, keys, values = (
            self.add("Transpose", self.add("Gather", joined, np.array(part), axis=1), perm=order)
            for part, order in enumerate([(1, 0, 2), (1, 2, 0), (1, 0, 2)])
        )
        logits = self.add("MatMul", queries, keys)
        if sizes:  # A merged token draws the attention of all its patches.
            logits = self.add("Add", logits, self.add("Transpose", self.add("Log", sizes)))
        mixed = self._join_heads(self.add("MatMul", self.add("Softmax", logits), values))
        change = self.quantised(mixed, *self.affine(f"{layer}.self_attn.out_proj"))
        return self.add("Add", tokens, change), keys

    def _join_heads(self, by_head: str) -> str:
        by_row = self.add("Transpose", by_head, perm=(1, 0, 2))
        return self.add("Reshape", by_row, np.array([-1, WIDTH]))

    def perceptron(self, tokens: str, layer: str) -> str:
        hidden = self.norm(tokens, f"{layer}.layer_norm2")
        hidden = self.add("FastGelu", self.quantised(hidden, *self.affine(f"{layer}.mlp.fc1")))
        # A few tokens are huge here. On one scale for all, the rest would round to nothing.
        peaks = self.add("ReduceMax", hidden, np.array([1]))
        peaks = self.add("Max", peaks, np.array(1, np.float32))
        matrix, bias = self.affine(f"{layer}.mlp.fc2")
        change = self.add("Mul", self.quantised(self.add("Div", hidden, peaks), matrix), peaks)
        return self.add("Add", tokens, self.add("Add", change, bias))

    def match(self, keys: str, count: int, merged: int) -> str:
        """Token merging (Bolya and others, 2023): a matrix with a 1 where a new token takes an old.

        The tokens are split in two, at first like a chessboard. Those of one half whose keys are
        most like one in the other half join it.
        """
        order = np.arange(count)
        black = (order + order // GRID * (count == GRID**2)) % 2 == 0
        movers, stayers, left = order[black], order[~black], count - merged
        keys = self.add("Transpose", self.add("ReduceMean", keys, np.array([0]), keepdims=0))
        keys = self.add("LpNormalization", keys, axis=1)
        halves = (self.add("Gather", keys, half) for half in (movers, stayers))
        cosines = self.add("Gemm", *halves, transB=1)
        partners = self.add("ArgMax", cosines, axis=1, keepdims=0)
        best = self.add("ReduceMax", cosines, np.array([1]), keepdims=0)
        kept = self.add("TopK", best, np.array([len(movers) - merged]), largest=0, output=1)
        places = self.add("ScatterElements", partners, kept, np.arange(len(stayers), left))
        places = self.add("Concat", places, np.arange(len(stayers)), axis=0)
        places = self.add("Gather", places, np.argsort(np.concatenate([movers, stayers])))
        members = self.add("Equal", np.arange(left)[:, None], places)
        return self.add("Cast", members, to=TensorProto.FLOAT)

    def pool(self, tokens: str, cover: str) -> str:
        """The head's attention, within each region. Its one query folds into the keys' matrix."""
        queries, keys, values = np.split(self.weights("head.attention.in_proj_weight"), 3)
        query_bias, _, value_bias = np.split(self.weights("head.attention.in_proj_bias"), 3)
        query = (queries * self.weights("head.probe").reshape(-1)).sum(axis=1) + query_bias
        by_head = (_HEADS, _HEAD_WIDTH, -1)
        probes = (query.reshape(by_head) * keys.reshape(by_head)).sum(axis=1) * _HEAD_WIDTH**-0.5
        logits = self.add("Unsqueeze", self.add("Gemm", probes, tokens, transB=1), np.array([1]))
        shares = self.add("Softmax", self.add("Add", logits, self.add("Log", cover)))
        pooled = self.add("MatMul", shares, tokens)
        pooled = self.add("MatMul", pooled, values.reshape(by_head).transpose(0, 2, 1))
        pooled = self.add("Add", self._join_heads(pooled), value_bias)
        return self.exact(pooled, "head.attention.out_proj")
