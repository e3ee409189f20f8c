//===- ExpandInlineAsm.cpp - Tiles as the registers of inline PTX ---------===//
//
// With a `pack` of 4, a tile of 128 f16s is seen as 32 x 2 x 2: there are 32
// runs of the text, each with two registers of two elements. A register is then
// a tile of 32 words, so which elements meet never depends on a layout.
//
//===----------------------------------------------------------------------===//

#include "AsmTranslator.h"
#include "Normalization.h"
#include "kernel/Dialect/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::kernel;

namespace {
/// How the elements of one input or result lie in registers.
class Packing {
public:
  Packing(Type type, int64_t pack)
      : type(type), pack(pack),
        bits(getElementTypeOrSelf(type).getIntOrFloatBitWidth()),
        perRegister(std::clamp<int64_t>(32 / bits, 1, pack)),
        elements(getElementCount(type)),
        runs(std::max<int64_t>(elements / pack, 1)) {}

  int64_t getRegisterCount() const { return pack / perRegister; }
  /// The bits of a register that hold elements.
  unsigned getUsedBits() const { return bits * perRegister; }
  Type getWordType(unsigned width) const {
    Type word = IntegerType::get(type.getContext(), width);
    return pack == 1 ? getLike(type, word) : RankedTensorType::get(runs, word);
  }

  SmallVector<Value> split(Value value, CompositeBuilder &builder) const;
  Value join(ArrayRef<Value> words, CompositeBuilder &builder) const;

private:
  SmallVector<int64_t> getShape() const {
    return {runs, getRegisterCount(), perRegister};
  }
  /// Where each element begins in its register.
  Value getOffsets(CompositeBuilder &builder) const {
    return builder.resize(
        builder.apply<arith::MulIOp>(builder.getPositions(getShape(), 2), bits),
        getUsedBits());
  }

  Type type;
  int64_t pack, bits, perRegister, elements, runs;
};

struct Constraint {
  bool isResult;
  /// 0 for a constant, which is as wide as its value.
  unsigned bits;
  /// The result whose register an input shares.
  std::optional<unsigned> tie;
};
} // namespace

SmallVector<Value> Packing::split(Value value,
                                  CompositeBuilder &builder) const {
  value = builder.getBits(value);
  if (pack == 1)
    return {value};
  // Too few elements for one run are repeated.
  if (elements < pack)
    value = builder.broadcast(builder.reshape(value, {1, elements}),
                              {pack / elements, elements});
  value = builder.reshape(value, getShape());
  if (perRegister > 1)
    value = builder.reduce(
        CombineKind::Or,
        builder.apply<arith::ShLIOp>(
            builder.resizeUnsigned(value, getUsedBits()), getOffsets(builder)),
        2);
  value = builder.reshape(value, {runs, getRegisterCount()});
  SmallVector<Value> words;
  for (int64_t number : llvm::seq(getRegisterCount()))
    words.push_back(builder.slice(value, 1, number));
  return words;
}

Value Packing::join(ArrayRef<Value> words, CompositeBuilder &builder) const {
  Value value = words.front();
  if (pack > 1) {
    value = builder.broadcast(
        builder.reshape(builder.stack(words, 1), {runs, getRegisterCount(), 1}),
        getShape());
    value = builder.resize(
        builder.apply<arith::ShRUIOp>(value, getOffsets(builder)), bits);
    if (elements < pack)
      value = builder.slice(builder.reshape(value, {pack / elements, elements}),
                            0, 0);
    value = isTile(type) ? builder.reshape(value, getTileShape(type))
                         : builder.slice(value, 0, 0);
  }
  return builder.bitcast(value, getElementTypeOrSelf(type));
}

static FailureOr<SmallVector<Constraint>> parseConstraints(InlineAsmOp op) {
  SmallVector<Constraint> constraints;
  for (StringRef entry : llvm::split(op.getConstraints(), ',')) {
    StringRef code = entry.trim();
    if (code.empty() || code.starts_with("~"))
      continue;
    bool isResult = code.consume_front("=");
    code.consume_front("&");
    if (unsigned tie = 0; !isResult && !code.getAsInteger(10, tie) &&
                          tie < constraints.size() &&
                          constraints[tie].isResult) {
      constraints.push_back({false, constraints[tie].bits, tie});
      continue;
    }
    unsigned bits = llvm::StringSwitch<unsigned>(code)
                        .Case("b", 1)
                        .Cases({"c", "h"}, 16)
                        .Cases({"r", "f"}, 32)
                        .Cases({"l", "d"}, 64)
                        .Default(0);
    if (!bits && (isResult || (code != "n" && code != "i")))
      return refuseAsm(op.getLoc(),
                       "cannot have the constraint '" + entry.trim() + "'");
    constraints.push_back({isResult, bits, std::nullopt});
  }
  return constraints;
}

/// `packings` has an entry for each register, and the results' come first.
static LogicalResult checkConstraints(InlineAsmOp op,
                                      ArrayRef<Constraint> constraints,
                                      ArrayRef<Packing> packings,
                                      size_t results) {
  if (!llvm::equal(constraints, llvm::seq(packings.size()),
                   [&](const Constraint &each, size_t number) {
                     return each.isResult == (number < results);
                   }))
    return refuseAsm(op.getLoc(), "needs constraints for " + Twine(results) +
                                      " registers of results and then " +
                                      Twine(packings.size() - results) +
                                      " of inputs, not '" +
                                      op.getConstraints() + "'");
  for (auto [number, each, packing] : llvm::enumerate(constraints, packings))
    if (each.bits && each.bits < packing.getUsedBits())
      return refuseAsm(op.getLoc(),
                       "cannot hold " + Twine(packing.getUsedBits()) +
                           " bits in '$" + Twine(number) +
                           "', whose constraint gives it " + Twine(each.bits));
  return success();
}

static LogicalResult expand(InlineAsmOp op, int64_t &budget) {
  CompositeBuilder builder(op);
  auto pack = int64_t(op.getPack());
  if (failed(spendOnAsm(budget,
                        pack * (op.getNumOperands() + op.getNumResults()),
                        op.getLoc())))
    return failure();
  if (int64_t count = getElementCount(op.getType(0));
      count % pack && pack % count)
    return refuseAsm(op.getLoc(), "cannot take " + Twine(count) +
                                      " elements in packs of " + Twine(pack));
  SmallVector<Packing> packings;
  SmallVector<Value> registers;
  for (Type type : op.getResultTypes()) {
    Packing packing(type, pack);
    packings.append(packing.getRegisterCount(), packing);
    registers.append(packing.getRegisterCount(),
                     builder.zero(packing.getWordType(packing.getUsedBits())));
  }
  size_t results = registers.size();
  for (Value input : op.getInputs()) {
    if (isPointers(input.getType()))
      input = AddressOp::create(
          builder, getLike(input.getType(), builder.getI64Type()), input);
    Packing packing(input.getType(), pack);
    packings.append(packing.getRegisterCount(), packing);
    registers.append(packing.split(input, builder));
  }

  FailureOr<SmallVector<Constraint>> constraints = parseConstraints(op);
  if (failed(constraints) ||
      failed(checkConstraints(op, *constraints, packings, results)))
    return failure();
  for (auto [value, constraint] : llvm::zip(registers, *constraints)) {
    if (constraint.bits)
      value = builder.resizeUnsigned(value, constraint.bits);
    if (constraint.tie)
      registers[*constraint.tie] = value;
  }
  if (failed(translateAsm(op.getText(), registers, budget, builder)))
    return failure();

  size_t next = 0;
  for (Value result : op.getResults()) {
    const Packing &packing = packings[next];
    SmallVector<Value> words;
    for (int64_t i = 0; i < packing.getRegisterCount(); ++i)
      words.push_back(builder.resize(registers[next++], packing.getUsedBits()));
    result.replaceAllUsesWith(packing.join(words, builder));
  }
  op.erase();
  return success();
}

/// Threads could each read another value, and then disagree about a branch or
/// a guard. A store is by one thread, so the value goes through shared memory.
static void makeUniform(SpecialRegisterOp op) {
  if (!mustBeExpanded(op))
    return;
  TileBuilder builder(op);
  builder.setInsertionPointAfter(op);
  Value buffer = LocalAllocOp::create(
      builder, SharedType::get(op.getContext(), 1, op.getType(), {}),
      builder.getStringAttr(op.getRegisterName().drop_front()), IntegerAttr());
  Value slot =
      builder.pointer(buffer, builder.zero(builder.getI32Type()), op.getType());
  Operation *store = StoreOp::create(builder, slot, op);
  op.getResult().replaceAllUsesExcept(LoadOp::create(builder, slot), store);
}

LogicalResult mlir::kernel::expandInlineAsm(FuncOp kernel) {
  int64_t budget = limits::ops;
  if (kernel
          .walk(
              [&](InlineAsmOp op) -> WalkResult { return expand(op, budget); })
          .wasInterrupted())
    return failure();
  kernel.walk(makeUniform);
  return success();
}
