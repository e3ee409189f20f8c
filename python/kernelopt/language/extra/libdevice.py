"""The common functions of CUDA's libdevice. Only the `fast_` ones are approximate."""

from __future__ import annotations

import math as python
from collections.abc import Callable

from kernelopt.frontend import dtypes
from kernelopt.frontend.arithmetic import where
from kernelopt.frontend.casts import convert, get_bits, reinterpret
from kernelopt.frontend.diagnostics import SourceError
from kernelopt.frontend.dialects import arith, math
from kernelopt.frontend.dialects.syntax import PureOp
from kernelopt.frontend.values import Value, compute_like, tensor, to_tensor
from kernelopt.language import math as core
from kernelopt.language.math import apply_to_floats, define_unary

_Unary = Callable[[Value], tensor]

acos, acosh = define_unary(math.acos), define_unary(math.acosh)
asin, asinh = define_unary(math.asin), define_unary(math.asinh)
atan, atanh = define_unary(math.atan), define_unary(math.atanh)
cos, cosh = define_unary(math.cos), define_unary(math.cosh)
sin, sinh = define_unary(math.sin), define_unary(math.sinh)
tan, tanh = define_unary(math.tan), define_unary(math.tanh)
exp, exp2, expm1 = define_unary(math.exp), define_unary(math.exp2), define_unary(math.expm1)
log, log2 = define_unary(math.log), define_unary(math.log2)
log10, log1p = define_unary(math.log10), define_unary(math.log1p)
erf, erfc = define_unary(math.erf), define_unary(math.erfc)
sqrt, rsqrt, cbrt = define_unary(math.sqrt), define_unary(math.rsqrt), define_unary(math.cbrt)
ceil, floor = define_unary(math.ceil), define_unary(math.floor)
trunc, round = define_unary(math.trunc), define_unary(math.round)
rint = nearbyint = define_unary(math.roundeven, "rint")

fast_expf = define_unary(math.exp, "fast_expf", approximate=True)
fast_logf = define_unary(math.log, "fast_logf", approximate=True)
fast_log2f = define_unary(math.log2, "fast_log2f", approximate=True)
fast_sinf = define_unary(math.sin, "fast_sinf", approximate=True)
fast_cosf = define_unary(math.cos, "fast_cosf", approximate=True)

abs = core.abs
fma = fma_rn = core.fma
div_rn = core.div_rn
sqrt_rn = core.sqrt_rn


def _define_binary(
    emit: Callable[..., PureOp], *, approximate: bool = False
) -> Callable[..., tensor]:
    return lambda x, y: apply_to_floats(emit, x, y, approximate=approximate)


atan2 = _define_binary(math.atan2)
copysign = _define_binary(math.copysign)
pow = _define_binary(math.powf)
fmod = _define_binary(arith.remf)
fast_dividef = _define_binary(arith.divf, approximate=True)
# Without the `contract` flag these never become part of a fused multiply-add.
add_rn = _define_binary(arith.addf)
sub_rn = _define_binary(arith.subf)
mul_rn = _define_binary(arith.mulf)


def rcp_rn(x: Value) -> tensor:
    return div_rn(1.0, x)


def exp10(x: Value) -> tensor:
    return pow(10.0, x)


def fast_exp10f(x: Value) -> tensor:
    return core.exp2(x * python.log2(10))


def fast_log10f(x: Value) -> tensor:
    return fast_log2f(x) * python.log10(2)


def fast_powf(x: Value, y: Value) -> tensor:
    return core.exp2(fast_log2f(x) * y)


def fast_tanf(x: Value) -> tensor:
    return fast_dividef(fast_sinf(x), fast_cosf(x))


def normcdf(x: Value) -> tensor:
    return erfc(x * -python.sqrt(0.5)) * 0.5


def saturatef(x: Value) -> tensor:
    return core.clamp(x, 0.0, 1.0)


def isnan(x: Value) -> tensor:
    return abs(x) != abs(x)


def isinf(x: Value) -> tensor:
    return abs(x) == python.inf


def finitef(x: Value) -> tensor:
    return abs(x) < python.inf


isfinited = finitef


def signbit(x: Value) -> tensor:
    return convert(get_bits(to_tensor(x)) < 0, dtypes.int32)


def _define_rounding(to_whole: _Unary, dtype: dtypes.dtype) -> _Unary:
    return lambda x: convert(to_whole(x), dtype)


llrint = float2ll_rn = _define_rounding(rint, dtypes.int64)
llround = _define_rounding(round, dtypes.int64)
float2int_rn = _define_rounding(rint, dtypes.int32)
float2int_rz = _define_rounding(trunc, dtypes.int32)
float2int_rd = _define_rounding(floor, dtypes.int32)
float2int_ru = _define_rounding(ceil, dtypes.int32)
float2uint_rn = _define_rounding(rint, dtypes.uint32)


def _define_bitcast(dtype: dtypes.dtype) -> _Unary:
    return lambda x: reinterpret(to_tensor(x), dtype)


float_as_int = _define_bitcast(dtypes.int32)
float_as_uint = _define_bitcast(dtypes.uint32)
int_as_float = uint_as_float = _define_bitcast(dtypes.float32)
double_as_longlong = _define_bitcast(dtypes.int64)
longlong_as_double = _define_bitcast(dtypes.float64)


def _count_bits(emit: Callable[[tensor], PureOp], x: Value) -> tensor:
    value = to_tensor(x)
    if not value.dtype.is_int():
        raise SourceError(f"only the bits of integers can be counted, not {value}")
    return convert(compute_like(emit(value), value), dtypes.int32)


def popc(x: Value) -> tensor:
    return _count_bits(math.ctpop, x)


def clz(x: Value) -> tensor:
    return _count_bits(math.ctlz, x)


def ffs(x: Value) -> tensor:
    """The position, from 1, of the lowest set bit; 0 if there is none."""
    return where(x == 0, 0, _count_bits(math.cttz, x) + 1)
