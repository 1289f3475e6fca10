"""Vectors for kernels: so many numbers of one type, which every operation handles at once.

LLVM turns them into AVX2, AVX-512 or NEON, and a wide one into several registers. Numba's own
loops widen small numbers, keep no sums in registers, and take longer to compile.

Lanes have Python's arithmetic, bit and comparison operators, and `abs`. A plain number beside them
takes their type. Arrays are contiguous and are indexed as if flat, with no check of their bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_LANE = ir.IntType(32)

Lanes = Any
"""For annotations, since the type exists only in compiled code."""


class _Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")

    def of(self, dtype: Any) -> "_Lanes":
        return _Lanes(dtype, self.count)


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.count))


def _number(kind: Any) -> Any:
    return kind.dtype if isinstance(kind, _Lanes) else kind


def _is_float(kind: Any) -> bool:
    return isinstance(_number(kind), types.Float)


def _is_signed(kind: Any) -> bool:
    return getattr(_number(kind), "signed", False)


class _Code:
    """What an operation writes its instructions with."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.kinds, self.kind = signature.args, signature.return_type
        self.type = context.get_value_type(self.kind)

    def operand(self, at: int, kind: Any) -> Any:
        """An argument as this type. A plain number is repeated in every lane."""
        if isinstance(self.kinds[at], _Lanes):
            return self.values[at]
        number = self.context.cast(self.builder, self.values[at], self.kinds[at], _number(kind))
        if not isinstance(kind, _Lanes):
            return number
        first = self.builder.insert_element(
            self.context.get_value_type(kind)(None), number, _LANE(0)
        )
        return self.shuffled(first, [0] * kind.count)

    def operands(self, kind: Any) -> tuple[Any, Any]:
        """The last two."""
        return self.operand(-2, kind), self.operand(-1, kind)

    def shuffled(self, lanes: Any, order: list[int]) -> Any:
        return self.builder.shuffle_vector(lanes, lanes, ir.VectorType(_LANE, len(order))(order))

    def address(self, index: Any, of: Any) -> Any:
        """Of an item of the first argument."""
        array = self.context.make_array(self.kinds[0])(self.context, self.builder, self.values[0])
        return self.builder.bitcast(self.builder.gep(array.data, [index]), of.as_pointer())

    def index(self) -> Any:
        return self.context.cast(self.builder, self.values[1], self.kinds[1], types.intp)

    def compare(self, sign: str, kind: _Lanes, a: Any, b: Any) -> Any:
        method = (
            "fcmp_ordered" if _is_float(kind) else f"icmp_{'un' * (not _is_signed(kind))}signed"
        )
        return getattr(self.builder, method)(sign, a, b)

    def extreme(self, sign: str, kind: _Lanes, a: Any, b: Any) -> Any:
        return self.builder.select(self.compare(sign, kind, a, b), a, b)

    def floating(self, name: str) -> Any:
        name = f"llvm.{name}.v{self.kind.count}f{self.kind.dtype.bitwidth}"
        kind = ir.FunctionType(self.type, [self.type])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, self.values)

    def folded(self, combine: Callable[[Any, Any], Any]) -> Any:
        """Half with half, down to one number. The count is a power of two."""
        lanes = self.values[0]
        while (half := lanes.type.count // 2) > 0:
            lanes = combine(*(self.shuffled(lanes, [*range(at, at + half)]) for at in (0, half)))
        return self.builder.extract_element(lanes, _LANE(0))


def _operation(result: Any, arguments: tuple, write: Callable[[_Code], Any]) -> Any:
    for each in arguments:
        if isinstance(each, types.Array) and each.layout != "C":
            raise TypeError("Lanes are loaded from contiguous arrays only.")
    return result(*arguments), lambda *given: write(_Code(*given))


def _first_lanes(*kinds: Any) -> Any:
    """The type of an operation's lanes, if all its operands agree on one."""
    found = {kind for kind in kinds if not isinstance(kind, types.Number | types.Boolean)}
    return found.pop() if len(found) == 1 and isinstance(next(iter(found)), _Lanes) else None


def _define(name: str, write: Callable[..., Any], *, compares: bool = False) -> None:
    def typer(a: Any, b: Any) -> Any:
        kind = _first_lanes(a, b)
        return kind.of(types.boolean) if kind and compares else kind

    def lower(*given: Any) -> Any:
        kind = _first_lanes(*(code := _Code(*given)).kinds)
        return write(code, kind, *code.operands(kind))

    for spelling in (name,) if compares else (name, f"i{name}"):
        function = getattr(operator, f"__{spelling}__")
        type_callable(function)(lambda _: typer)
        for pair in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
            lower_builtin(function, *pair)(lower)


def _instruction(unsigned: str, signed: str = "", floating: str = "") -> Callable[..., Any]:
    def write(code: _Code, kind: _Lanes, a: Any, b: Any) -> Any:
        name = floating if _is_float(kind) else (_is_signed(kind) and signed) or unsigned
        return getattr(code.builder, name)(a, b)

    return write


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda code, *operands: code.compare(sign, *operands)


for _name in ("add", "sub", "mul"):
    _define(_name, _instruction(_name, floating=f"f{_name}"))
for _name, _method in {"and": "and_", "or": "or_", "xor": "xor", "lshift": "shl"}.items():
    _define(_name, _instruction(_method))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(_name, _comparison(_sign), compares=True)
_define("truediv", _instruction("", floating="fdiv"))
_define("rshift", _instruction("lshr", "ashr"))
type_callable(abs)(lambda _: lambda lanes: _first_lanes(lanes))
lower_builtin(abs, _Lanes)(lambda *given: _Code(*given).floating("fabs"))

# Counts and types are constants, and `_` is Numba's typing context.
_function: Any = intrinsic(prefer_literal=True)


@_function
def load(_: Any, array: Any, start: Any, count: Any) -> Any:
    """`array.flat[start : start + count]`"""

    def write(code: _Code) -> Any:
        return code.builder.load(code.address(code.index(), code.type), align=1)

    return _operation(_Lanes(array.dtype, count.literal_value), (array, start, count), write)


@_function
def item(_: Any, array: Any, index: Any) -> Any:
    """`array.flat[index]`, without the cost of allowing for a negative index."""

    def write(code: _Code) -> Any:
        return code.builder.load(code.address(code.index(), code.type))

    return _operation(array.dtype, (array, index), write)


@_function
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """`array.flat[start : start + len(lanes)] = lanes`"""

    def write(code: _Code) -> Any:
        value = code.values[2]
        code.builder.store(value, code.address(code.index(), value.type), align=1)
        return code.context.get_dummy_value()

    if lanes.dtype != array.dtype:
        raise TypeError(f"Cannot store {lanes} in {array}.")
    return _operation(types.none, (array, start, lanes), write)


@_function
def gather(_: Any, array: Any, start: Any, offsets: Any, dtype: Any) -> Any:
    """The `dtype` at each of `array.flat[start + offsets]`. A wider one holds several items."""

    def write(code: _Code) -> Any:
        found, builder = code.type(None), code.builder
        for lane in map(_LANE, range(offsets.count)):
            offset = builder.zext(builder.extract_element(code.values[2], lane), ir.IntType(64))
            address = code.address(builder.add(code.index(), offset), code.type.element)
            found = builder.insert_element(found, builder.load(address, align=1), lane)
        return found

    return _operation(offsets.of(dtype.dtype), (array, start, offsets, dtype), write)


@_function
def repeat(_: Any, value: Any, dtype: Any, count: Any) -> Any:
    """One number in every lane."""
    kind = _Lanes(dtype.dtype, count.literal_value)
    return _operation(kind, (value, dtype, count), lambda code: code.operand(0, kind))


@_function
def lane_numbers(_: Any, dtype: Any, count: Any) -> Any:
    """0, 1, 2…"""
    kind = _Lanes(dtype.dtype, count.literal_value)
    return _operation(kind, (dtype, count), lambda code: code.type([*range(kind.count)]))


@_function
def cast(_: Any, lanes: Any, dtype: Any) -> Any:
    """As `astype`, for values that fit. Integers to or from floats count as signed."""
    kind = lanes.of(dtype.dtype)

    def write(code: _Code) -> Any:
        is_narrowed = kind.dtype.bitwidth < getattr(lanes.dtype, "bitwidth", 1)
        if _is_float(lanes) != _is_float(kind):
            name = "sitofp" if _is_float(kind) else "fptosi"
        elif _is_float(kind):
            name = "fptrunc" if is_narrowed else "fpext"
        else:
            name = "trunc" if is_narrowed else "sext" if _is_signed(lanes) else "zext"
        return getattr(code.builder, name)(code.values[0], code.type)

    return _operation(kind, (lanes, dtype), write)


@_function
def view(_: Any, lanes: Any, dtype: Any) -> Any:
    """The same bits as another type, of which there may be more or fewer."""
    kind = _Lanes(dtype.dtype, lanes.count * lanes.dtype.bitwidth // dtype.dtype.bitwidth)
    return _operation(kind, (lanes, dtype), lambda c: c.builder.bitcast(c.values[0], c.type))


@_function
def every(_: Any, lanes: Any, step: Any, first: Any) -> Any:
    """`lanes[first::step]`"""
    order = [*range(first.literal_value, lanes.count, step.literal_value)]
    kind = _Lanes(lanes.dtype, len(order))
    return _operation(kind, (lanes, step, first), lambda c: c.shuffled(c.values[0], order))


@_function
def where(_: Any, condition: Any, a: Any, b: Any) -> Any:
    """As NumPy's. The condition may be one boolean for all lanes."""
    kind = _first_lanes(a, b)

    def write(code: _Code) -> Any:
        return code.builder.select(code.values[0], *code.operands(kind))

    return _operation(kind, (condition, a, b), write)


def _either(sign: str, typing: Any, a: Any, b: Any) -> Any:
    """Plain numbers are taken too, since Numba compiles `min` anew for each pair of types."""
    kind = _first_lanes(a, b) or typing.unify_types(*map(types.unliteral, (a, b)))
    return _operation(kind, (a, b), lambda code: code.extreme(sign, kind, *code.operands(kind)))


@_function
def lesser(typing: Any, a: Any, b: Any) -> Any:
    return _either("<", typing, a, b)


@_function
def greater(typing: Any, a: Any, b: Any) -> Any:
    return _either(">", typing, a, b)


@_function
def sqrt(_: Any, lanes: Any) -> Any:
    return _operation(lanes, (lanes,), lambda code: code.floating("sqrt"))


@_function
def floor(_: Any, lanes: Any) -> Any:
    return _operation(lanes, (lanes,), lambda code: code.floating("floor"))


@_function
def total(_: Any, lanes: Any) -> Any:
    name = "fadd" if _is_float(lanes) else "add"
    return _operation(lanes.dtype, (lanes,), lambda code: code.folded(getattr(code.builder, name)))


@_function
def greatest(_: Any, lanes: Any) -> Any:
    def write(code: _Code) -> Any:
        return code.folded(lambda a, b: code.extreme(">", lanes, a, b))

    return _operation(lanes.dtype, (lanes,), write)


@_function
def as_bits(_: Any, conditions: Any) -> Any:
    """An int64 with a bit for each of up to 64 lanes, the first lowest."""

    def write(code: _Code) -> Any:
        bits = code.builder.bitcast(code.values[0], ir.IntType(conditions.count))
        return code.builder.zext(bits, code.type)

    return _operation(types.int64, (conditions,), write)
