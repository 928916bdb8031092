"""`Lanes`: a run of floats that a kernel holds in vector registers and works on as one number.

Each lane gets the same IEEE arithmetic as a plain float would, so results do not depend on the width.
numba vectorises simple loops by itself, but it cannot keep a tile of running sums in registers.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

_FEATURES = numba.config.CPU_FEATURES
_WIDE = "+avx512f" in (binding.get_host_cpu_features().flatten() if _FEATURES is None else _FEATURES)
# Two registers on x86: four sums of this width keep the arithmetic units busy and leave registers over.
_BYTES = 128 if _WIDE else 64
DOUBLE_LANES, SINGLE_LANES = _BYTES // 8, _BYTES // 4

Lanes = Any  # it exists only inside kernels


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, _BYTES * 8 // dtype.bitwidth
        super().__init__(f"Lanes({dtype} x {self.count})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def _instruction(result: Callable[..., Any], emit: Callable[..., Any], arity: int) -> Callable[..., Any]:
    """A function for kernels, from its result's type given its arguments' types, and its LLVM code."""

    def typed(*kinds: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(_Emitter(context, builder, signature), *values)

        return result(*kinds)(*kinds), generate

    signatures = [
        lambda _, a: typed(a),
        lambda _, a, b: typed(a, b),
        lambda _, a, b, c: typed(a, b, c),
        lambda _, a, b, c, d: typed(a, b, c, d),
    ]
    function: Callable[..., Any] = intrinsic(signatures[arity - 1])
    return function


class _Emitter:
    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder, self.kinds = context, builder, signature.args

    def vector(self, dtype: Any) -> Any:
        return self.context.get_value_type(_LanesType(dtype))

    def address(self, array: Any, offset: Any) -> Any:
        data = self.context.make_array(self.kinds[0])(self.context, self.builder, array).data
        return self.builder.bitcast(self.builder.gep(data, [offset]), self.vector(self.kinds[0].dtype).as_pointer())

    def store(self, array: Any, offset: Any, lanes: Any) -> Any:
        self.builder.store(lanes, self.address(array, offset), align=1)
        return self.context.get_dummy_value()

    def gather(self, array: Any, offset: Any, stride: Any) -> Any:
        data = self.context.make_array(self.kinds[0])(self.context, self.builder, array).data
        lanes = self.vector(self.kinds[0].dtype)(ir.Undefined)
        for lane in range(lanes.type.count):
            at = self.builder.add(offset, self.builder.mul(stride, stride.type(lane)))
            value = self.builder.load(self.builder.gep(data, [at]))
            lanes = self.builder.insert_element(lanes, value, ir.IntType(32)(lane))
        return lanes

    def splat(self, number: Any) -> Any:
        vector = self.vector(self.kinds[0])
        first = self.builder.insert_element(vector(ir.Undefined), number, ir.IntType(32)(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))

    def call(self, name: str, *values: Any) -> Any:
        lanes, vector = self.kinds[0], values[0].type
        name = f"llvm.{name}.v{lanes.count}f{lanes.dtype.bitwidth}"
        signature = ir.FunctionType(vector, [vector] * len(values))
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, signature, name), values)

    def at_most(self, a: Any, b: Any) -> Any:
        bits = self.builder.bitcast(self.builder.fcmp_ordered("<=", a, b), ir.IntType(self.kinds[0].count))
        return self.builder.zext(bits, ir.IntType(64))


def _like_first(*kinds: Any) -> Any:
    return kinds[0]


# load(array, offset) and store(array, offset, lanes) count into a C-contiguous array, and check no bounds.
load = _instruction(lambda array, _: _LanesType(array.dtype), lambda e, *at: e.builder.load(e.address(*at), align=1), 2)
store = _instruction(lambda *_: types.none, _Emitter.store, 3)
# gather(array, offset, stride) is a load whose lanes lie `stride` apart.
gather = _instruction(lambda array, *_: _LanesType(array.dtype), _Emitter.gather, 3)
# splat(x) has x in every lane.
splat = _instruction(_LanesType, _Emitter.splat, 1)
# at_most(a, b) is an integer with bit i set where lane i of a is at most lane i of b.
at_most = _instruction(lambda *_: types.int64, _Emitter.at_most, 2)
lowest_bit = _instruction(_like_first, lambda e, bits: e.builder.cttz(bits, ir.IntType(1)(1)), 1)
# if_less(a, b, x, y) is x where a < b and y elsewhere. It takes plain floats too.
if_less = _instruction(_like_first, lambda e, a, b, x, y: e.builder.select(e.builder.fcmp_ordered("<", a, b), x, y), 4)
# multiply_add(a, b, c) may round once or twice, so it serves filters only.
multiply_add = _instruction(_like_first, lambda e, *values: e.call("fmuladd", *values), 3)


def _define(operation: Any, emit: Callable[..., Any]) -> None:
    instruction = _instruction(_like_first, emit, 2)
    overload(operation)(lambda a, b: (lambda a, b: instruction(a, b)) if isinstance(a, _LanesType) else None)


_define(operator.add, lambda e, a, b: e.builder.fadd(a, b))
_define(operator.sub, lambda e, a, b: e.builder.fsub(a, b))
_define(operator.mul, lambda e, a, b: e.builder.fmul(a, b))
_power = _instruction(_like_first, lambda e, *values: e.call("pow", *values), 2)
overload(operator.pow)(lambda a, p: (lambda a, p: _power(a, splat(p))) if isinstance(a, _LanesType) else None)
_absolute = _instruction(_like_first, lambda e, value: e.call("fabs", value), 1)
overload(abs)(lambda a: (lambda a: _absolute(a)) if isinstance(a, _LanesType) else None)
