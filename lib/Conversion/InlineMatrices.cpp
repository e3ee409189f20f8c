//===- InlineMatrices.cpp - The tensor cores' instructions as inline PTX --===//

#include "InlineMatrices.h"

#include "kernel/Dialect/PTX.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace {
/// One instruction whose results are those of an op, and whose operands are
/// lists of registers. Each `add` gives the text that names its operand.
class Assembly {
public:
  explicit Assembly(Operation *op) : op(op), builder(op->getLoc(), op) {
    SmallVector<std::string> names;
    for (Type type : op->getResultTypes())
      names.push_back(constrain("=" + getConstraint(type)));
    results = "{" + llvm::join(names, ", ") + "}";
  }

  std::string add(Value value) {
    if (isa<LLVM::LLVMPointerType>(value.getType()))
      value = LLVM::PtrToIntOp::create(builder, builder.getI32Type(), value);
    operands.push_back(value);
    return constrain(getConstraint(value.getType()));
  }

  std::string addList(ValueRange values) {
    SmallVector<std::string> names;
    for (Value value : values)
      names.push_back(add(value));
    return "{" + llvm::join(names, ", ") + "}";
  }

  /// The results' registers hold `values` beforehand.
  void tie(ValueRange values) {
    for (auto [number, value] : llvm::enumerate(values)) {
      operands.push_back(value);
      constrain(std::to_string(number));
    }
  }

  void replace(const std::string &text, bool touchesMemory = true) {
    if (touchesMemory)
      constraints.emplace_back("~{memory}");
    SmallVector<Type> types(op->getResultTypes());
    if (types.size() > 1)
      types = {LLVM::LLVMStructType::getLiteral(op->getContext(), types)};
    LLVM::InlineAsmOp::Properties properties;
    properties.asm_string = builder.getStringAttr(text);
    properties.constraints =
        builder.getStringAttr(llvm::join(constraints, ","));
    // Every lane must reach it together, so it may not sink into a branch.
    properties.has_side_effects = builder.getUnitAttr();
    Value all = LLVM::InlineAsmOp::create(builder, types, operands, properties)
                    .getRes();
    for (OpResult result : op->getResults())
      result.replaceAllUsesWith(
          op->getNumResults() == 1
              ? all
              : LLVM::ExtractValueOp::create(builder, all,
                                             result.getResultNumber()));
    op->erase();
  }

  std::string results;

private:
  static std::string getConstraint(Type type) {
    if (type.isF32())
      return "f";
    return type.isInteger(1) ? "b" : type.isInteger(32) ? "r" : "l";
  }

  std::string constrain(std::string constraint) {
    constraints.push_back(std::move(constraint));
    return "$" + std::to_string(constraints.size() - 1);
  }

  Operation *op;
  ImplicitLocOpBuilder builder;
  SmallVector<Value> operands;
  SmallVector<std::string> constraints;
};
} // namespace

static StringRef spellOperand(Type type) {
  return TypeSwitch<Type, StringRef>(type)
      .Case([](Float16Type) { return "f16"; })
      .Case([](BFloat16Type) { return "bf16"; })
      .Case([](Float32Type) { return "tf32"; })
      .Case([](Float8E4M3FNType) { return "e4m3"; })
      .Case([](Float8E5M2Type) { return "e5m2"; })
      .Default(StringRef("s8"));
}

static StringRef spellAccumulator(Type operand) {
  return operand.isInteger() ? "s32" : "f32";
}

static unsigned getK(Type operand) {
  return 256 / operand.getIntOrFloatBitWidth();
}

static std::string spellMatrices(size_t count, bool transposed) {
  return llvm::formatv("sync.aligned.m8n8.x{0}{1}.shared.b16", count,
                       transposed ? ".trans" : "");
}

static void convert(ptx::LoadMatricesOp op) {
  Assembly assembly(op);
  assembly.replace(
      "ldmatrix." + spellMatrices(op.getNumResults(), op.getTransposed()) +
      " " + assembly.results + ", [" + assembly.add(op.getAddress()) + "];");
}

static void convert(ptx::StoreMatricesOp op) {
  Assembly assembly(op);
  std::string address = assembly.add(op.getAddress());
  assembly.replace(
      "stmatrix." + spellMatrices(op.getFragment().size(), op.getTransposed()) +
      " [" + address + "], " + assembly.addList(op.getFragment()) + ";");
}

static void convert(ptx::MmaOp op) {
  Assembly assembly(op);
  std::string text =
      llvm::formatv("mma.sync.aligned.m16n8k{0}.row.col.{1}.{2}.{3}.{1} {4}",
                    getK(op.getAType()), spellAccumulator(op.getAType()),
                    spellOperand(op.getAType()), spellOperand(op.getBType()),
                    assembly.results);
  for (ValueRange fragment : {op.getA(), op.getB(), op.getC()})
    text += ", " + assembly.addList(fragment);
  assembly.replace(text + ";", /*touchesMemory=*/false);
}

static void convert(ptx::WgmmaOp op) {
  Assembly assembly(op);
  if (!matchPattern(op.getAccumulates(), m_Zero()))
    assembly.tie(op.getC());
  Type operand = op.getAType();
  bool describesA = op.getA().size() == 1;
  std::string text = llvm::formatv(
      "wgmma.mma_async.sync.aligned.m64n{0}k{1}.{2}.{3}.{4} {5}",
      2 * op.getNumResults(), getK(operand), spellAccumulator(operand),
      spellOperand(operand), spellOperand(op.getBType()), assembly.results);
  text += ", " + (describesA ? assembly.add(op.getA()[0])
                             : assembly.addList(op.getA()));
  text += ", " + assembly.add(op.getB());
  text += ", " + assembly.add(op.getAccumulates());
  // Floats take a sign for each operand, and 16-bit ones a flag for each
  // descriptor.
  if (!operand.isInteger())
    text += ", 1, 1";
  if (operand.isFloat(16) && describesA)
    text += op.getTransposeA() ? ", 1" : ", 0";
  if (operand.isFloat(16))
    text += op.getTransposeB() ? ", 1" : ", 0";
  assembly.replace(text + ";");
}

static void convert(ptx::WgmmaWaitOp op) {
  Assembly assembly(op);
  assembly.tie(op.getAccumulator());
  assembly.replace("wgmma.wait_group.sync.aligned " +
                   std::to_string(op.getPending()) + ";");
}

bool mlir::kernel::inlineMatrixInstruction(Operation *op) {
  return TypeSwitch<Operation *, bool>(op)
      .Case<ptx::LoadMatricesOp, ptx::StoreMatricesOp, ptx::MmaOp, ptx::WgmmaOp,
            ptx::WgmmaWaitOp>([](auto known) {
        convert(known);
        return true;
      })
      .Default(false);
}
