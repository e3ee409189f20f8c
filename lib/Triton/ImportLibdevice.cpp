//===- ImportLibdevice.cpp - Calls of NVIDIA's libdevice ------------------===//
//
// A function that `arith` or `math` has an op for becomes that op, so that the
// compiler sees through it. The others are intrinsics.
//
//===----------------------------------------------------------------------===//

#include "Importer.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::kernel;

namespace {
struct Equivalent {
  /// Without `__nv_`, and without the `f` that ends the name of the f32 form.
  StringRef function;
  StringRef op;
  unsigned operands = 1;
  /// Whether the f32 form is the hardware's approximation, as Triton builds it.
  bool isApproximate = false;
};
} // namespace

static constexpr Equivalent floatEquivalents[] = {
    {"acos", "math.acos"},
    {"acosh", "math.acosh"},
    {"asin", "math.asin"},
    {"asinh", "math.asinh"},
    {"atan", "math.atan"},
    {"atan2", "math.atan2", 2},
    {"atanh", "math.atanh"},
    {"cbrt", "math.cbrt"},
    {"ceil", "math.ceil"},
    {"copysign", "math.copysign", 2},
    {"cos", "math.cos"},
    {"cosh", "math.cosh"},
    {"dadd_rn", "arith.addf", 2},
    {"ddiv_rn", "arith.divf", 2},
    {"dmul_rn", "arith.mulf", 2},
    {"dsqrt_rn", "math.sqrt"},
    {"dsub_rn", "arith.subf", 2},
    {"erf", "math.erf"},
    {"erfc", "math.erfc"},
    {"exp", "math.exp"},
    {"exp2", "math.exp2", 1, true},
    {"expm1", "math.expm1"},
    {"fabs", "math.absf"},
    {"fadd_rn", "arith.addf", 2},
    {"fast_cos", "math.cos", 1, true},
    {"fast_exp", "math.exp", 1, true},
    {"fast_fdivide", "arith.divf", 2, true},
    {"fast_log", "math.log", 1, true},
    {"fast_log2", "math.log2", 1, true},
    {"fast_sin", "math.sin", 1, true},
    {"fdiv_rn", "arith.divf", 2},
    {"floor", "math.floor"},
    {"fma", "math.fma", 3},
    {"fma_rn", "math.fma", 3},
    {"fmaf_rn", "math.fma", 3},
    {"fmax", "arith.maxnumf", 2},
    {"fmin", "arith.minnumf", 2},
    {"fmod", "arith.remf", 2},
    {"fmul_rn", "arith.mulf", 2},
    {"fsqrt_rn", "math.sqrt"},
    {"fsub_rn", "arith.subf", 2},
    {"log", "math.log"},
    {"log10", "math.log10"},
    {"log1p", "math.log1p"},
    {"log2", "math.log2"},
    {"nearbyint", "math.roundeven"},
    {"pow", "math.powf", 2},
    {"rint", "math.roundeven"},
    {"round", "math.round"},
    {"rsqrt", "math.rsqrt", 1, true},
    {"sin", "math.sin"},
    {"sinh", "math.sinh"},
    {"sqrt", "math.sqrt", 1, true},
    {"tan", "math.tan"},
    {"tanh", "math.tanh"},
    {"trunc", "math.trunc"},
};

static Value buildFloatOp(StringRef name, ValueRange inputs,
                          Importer &importer) {
  Type type = inputs.front().getType();
  bool isSingle = getElementTypeOrSelf(type).isF32();
  const Equivalent *match =
      llvm::find_if(floatEquivalents, [&](const Equivalent &each) {
        return inputs.size() == each.operands &&
               (name == each.function ||
                (isSingle && name == each.function.str() + "f"));
      });
  if (match == std::end(floatEquivalents) || !tt::isFloats(type) ||
      !llvm::all_equal(inputs.getTypes()))
    return {};
  OperationState state(importer.getLoc(), match->op, inputs, type);
  if (match->isApproximate && isSingle)
    state.addAttribute(
        "fastmath", arith::FastMathFlagsAttr::get(importer.getContext(),
                                                  arith::FastMathFlags::afn));
  return importer.OpBuilder::create(state)->getResult(0);
}

/// The functions that tell a float's class, as an i32 of 0 or 1.
static Value buildTest(StringRef name, Value x, Importer &importer) {
  using enum arith::CmpFPredicate;
  auto is = [&](StringRef single, StringRef wide) {
    return tt::isFloats(x.getType()) && (name == single || name == wide);
  };
  auto compareWithInfinity = [&](arith::CmpFPredicate predicate) -> Value {
    Value size = math::AbsFOp::create(importer, x);
    return arith::CmpFOp::create(importer, predicate, size,
                                 importer.floatConstant(x.getType(), INFINITY));
  };
  Value holds;
  if (is("isnanf", "isnand")) {
    holds = arith::CmpFOp::create(importer, UNO, x, x);
  } else if (is("isinff", "isinfd")) {
    holds = compareWithInfinity(OEQ);
  } else if (is("finitef", "isfinited")) {
    holds = compareWithInfinity(OLT);
  } else if (is("signbitf", "signbitd")) {
    Type bits = importer.getIntegerType(
        getElementTypeOrSelf(x).getIntOrFloatBitWidth());
    holds = importer.compare(arith::CmpIPredicate::slt,
                             importer.bitcast(x, bits), 0);
  } else {
    return {};
  }
  return arith::ExtUIOp::create(
      importer, getLike(x.getType(), importer.getI32Type()), holds);
}

LogicalResult mlir::kernel::importLibdeviceCall(tt::ExternOp call,
                                                Importer &importer) {
  StringRef name = call.getSymbol();
  Value result;
  if (name.consume_front("__nv_") && !call.getInputs().empty() &&
      llvm::all_of(call.getOperandTypes(), tt::isNumbers)) {
    SmallVector<Value> inputs = importer.getParts(call.getInputs());
    result = buildFloatOp(name, inputs, importer);
    if (!result && inputs.size() == 1)
      result = buildTest(name, inputs.front(), importer);
    if (!result && Intrinsic::findFunction(call.getSymbol()))
      result = IntrinsicOp::create(importer, importer.convert(call.getType()),
                                   call.getSymbol(), inputs);
  }
  if (!result)
    return importer.refuse("call of '" + call.getSymbol() + "'");
  return importer.give(result);
}
