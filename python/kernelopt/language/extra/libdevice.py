"""CUDA's libdevice. Only the `fast_` ones are approximate."""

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
from kernelopt.language.extra.overloads import (
    define,
    define_conversions,
    define_real,
    define_roundings,
)
from kernelopt.language.math import apply_to_floats, define_unary, find_float_type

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
fmod = _define_binary(arith.remf)
fast_dividef = _define_binary(arith.divf, approximate=True)
# Without the `contract` flag these never become part of a fused multiply-add.
add_rn = _define_binary(arith.addf)
sub_rn = _define_binary(arith.subf)
mul_rn = _define_binary(arith.mulf)


def rcp_rn(x: Value) -> tensor:
    return div_rn(1.0, x)


_powi = define_real("powi", "ri:r")


def pow(x: Value, y: Value) -> tensor:
    is_whole = isinstance(y, tensor) and y.dtype == dtypes.int32
    if is_whole and isinstance(x, tensor) and x.dtype in (dtypes.float32, dtypes.float64):
        return _powi(x, y)
    return apply_to_floats(math.powf, x, y)


def _for_any_float(name: str, count: int = 1, *, has_double: bool = False) -> Callable[..., tensor]:
    """A function that gives the type of its operands, though libdevice may lack that."""
    call = define_real(name) if has_double else define(name, **{name: "f" * count + ":f"})

    def function(*operands: Value) -> tensor:
        dtype = find_float_type(name, operands)
        own = dtype if has_double and dtype == dtypes.float64 else dtypes.float32
        return convert(call(*(convert(x, own) for x in operands)), dtype)

    return function


exp10 = _for_any_float("exp10", has_double=True)
normcdf = _for_any_float("normcdf", has_double=True)
fast_exp10f, fast_log10f = _for_any_float("fast_exp10f"), _for_any_float("fast_log10f")
fast_powf, fast_tanf = _for_any_float("fast_powf", 2), _for_any_float("fast_tanf")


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


# The rest are calls, whose results are unknown to proofs.

sinpi, cospi = define_real("sinpi"), define_real("cospi")
rcbrt, logb = define_real("rcbrt"), define_real("logb")
erfinv, erfcinv = define_real("erfinv"), define_real("erfcinv")
erfcx, normcdfinv = define_real("erfcx"), define_real("normcdfinv")
lgamma, tgamma = define_real("lgamma"), define_real("tgamma")
j0, j1 = define_real("j0"), define_real("j1")
y0, y1 = define_real("y0"), define_real("y1")
cyl_bessel_i0, cyl_bessel_i1 = define_real("cyl_bessel_i0"), define_real("cyl_bessel_i1")
jn, yn = define_real("jn", "ir:r"), define_real("yn", "ir:r")
ldexp, scalbn = define_real("ldexp", "ri:r"), define_real("scalbn", "ri:r")
hypot, rhypot = define_real("hypot", "rr:r"), define_real("rhypot", "rr:r")
norm3d, rnorm3d = define_real("norm3d", "rrr:r"), define_real("rnorm3d", "rrr:r")
norm4d, rnorm4d = define_real("norm4d", "rrrr:r"), define_real("rnorm4d", "rrrr:r")
remainder, fdim = define_real("remainder", "rr:r"), define_real("fdim", "rr:r")
nextafter = define_real("nextafter", "rr:r")
ilogb = define_real("ilogb", "r:i")
rcp64h = define("rcp64h", rcp64h="d:d")
rsqrt_rn = define("rsqrt_rn", frsqrt_rn="f:f")

brev = define("brev", brev="i:i", brevll="l:l")
byte_perm = define("byte_perm", byte_perm="iii:i")
mulhi = define("mulhi", mulhi="ii:i", umulhi="uu:u", mul64hi="ll:l", umul64hi="LL:L")
mul24 = define("mul24", mul24="ii:i", umul24="uu:u")
sad = define("sad", sad="iiu:i", usad="uuu:u")
hadd = define("hadd", hadd="ii:i", uhadd="uu:u")
rhadd = define("rhadd", rhadd="ii:i", urhadd="uu:u")

hiloint2double = define("hiloint2double", hiloint2double="ii:d")
double2loint = define("double2loint", double2loint="d:i")
double2hiint = define("double2hiint", double2hiint="d:i")
int2double_rn = define("int2double_rn", int2double_rn="i:d")
uint2double_rn = define("uint2double_rn", uint2double_rn="u:d")

_, add_rz, add_rd, add_ru = define_roundings("add", fadd="ff:f", dadd="dd:d")
_, sub_rz, sub_rd, sub_ru = define_roundings("sub", fsub="ff:f", dsub="dd:d")
_, mul_rz, mul_rd, mul_ru = define_roundings("mul", fmul="ff:f", dmul="dd:d")
_, div_rz, div_rd, div_ru = define_roundings("div", fdiv="ff:f", ddiv="dd:d")
_, rcp_rz, rcp_rd, rcp_ru = define_roundings("rcp", frcp="f:f", drcp="d:d")
_, sqrt_rz, sqrt_rd, sqrt_ru = define_roundings("sqrt", fsqrt="f:f", dsqrt="d:d")
_, fma_rz, fma_rd, fma_ru = define_roundings("fma", fmaf="fff:f", fma="ddd:d")

double2float_rn, double2float_rz, double2float_rd, double2float_ru = define_conversions(
    "double2float", "d:f"
)
double2int_rn, double2int_rz, double2int_rd, double2int_ru = define_conversions("double2int", "d:i")
double2uint_rn, double2uint_rz, double2uint_rd, double2uint_ru = define_conversions(
    "double2uint", "d:u"
)
double2ll_rn, double2ll_rz, double2ll_rd, double2ll_ru = define_conversions("double2ll", "d:l")
double2ull_rn, double2ull_rz, double2ull_rd, double2ull_ru = define_conversions("double2ull", "d:L")
_, float2uint_rz, float2uint_rd, float2uint_ru = define_conversions("float2uint", "f:u")
_, float2ll_rz, float2ll_rd, float2ll_ru = define_conversions("float2ll", "f:l")
float2ull_rn, float2ull_rz, float2ull_rd, float2ull_ru = define_conversions("float2ull", "f:L")
int2float_rn, int2float_rz, int2float_rd, int2float_ru = define_conversions("int2float", "i:f")
uint2float_rn, uint2float_rz, uint2float_rd, uint2float_ru = define_conversions("uint2float", "u:f")
ll2float_rn, ll2float_rz, ll2float_rd, ll2float_ru = define_conversions("ll2float", "l:f")
ull2float_rn, ull2float_rz, ull2float_rd, ull2float_ru = define_conversions("ull2float", "L:f")
ll2double_rn, ll2double_rz, ll2double_rd, ll2double_ru = define_conversions("ll2double", "l:d")
ull2double_rn, ull2double_rz, ull2double_rd, ull2double_ru = define_conversions("ull2double", "L:d")
