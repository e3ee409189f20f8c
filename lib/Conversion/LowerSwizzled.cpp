//===- LowerSwizzled.cpp - Accesses to swizzled buffers -------------------===//
//
// The index is an iota, so an element's position is linear in its thread
// and its register. Where the lanes lie as they do in a fragment, one
// `ldmatrix` or `stmatrix` moves four registers of each.
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "Pairs.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Dialect/Matmuls.h"
#include "kernel/Dialect/PTX.h"

using namespace mlir;
using namespace mlir::kernel;

static Value unpackWord(Value word, Type element, unsigned position,
                        ThreadBuilder &builder) {
  int64_t count = 4 / getElementBytes(element);
  if (count == 1)
    return builder.bitcast(word, element);
  return LLVM::ExtractElementOp::create(
      builder, builder.bitcast(word, VectorType::get(count, element)),
      builder.i32(position));
}

Value mlir::kernel::getSwizzledAddress(AccessOp access,
                                       const LinearMap &threads,
                                       uint32_t element, Lowering &lowering) {
  auto type = cast<SharedType>(getBuffer(access).getType());
  int64_t bytes = getElementBytes(type.getElementType());
  Value address = lowering.buffers.at(getBuffer(access)).address;
  LinearMap swizzle(type.getSwizzle());
  LinearMap positions = threads.then(swizzle);
  uint32_t own = swizzle(element), mixed = own & positions.getReachedBits();
  if (positions.getReachedBits()) {
    Value position =
        lowering.apply<LLVM::XOrOp>(lowering.mapThread(positions), mixed);
    address =
        lowering.advance(address, lowering.apply<LLVM::MulOp>(position, bytes));
  }
  return lowering.advance(address, lowering.i32((own ^ mixed) * bytes));
}

void mlir::kernel::lowerMatrixAccess(AccessOp access, Lowering &lowering) {
  Matrices matrices =
      matchMatrices(access, lowering.kernel.getNumWarps()).value_or(Matrices());
  LinearLayout layout = lowering.layoutOf(access.getPointer());
  LinearMap word(matrices.word);
  SmallVector<uint32_t, 10> others =
      splitBits(layout.getRegisterBits() & ~word.getReachedBits());
  // A fragment's registers are neighbours along K or across 8 lines, and ptxas
  // need not move them if one instruction gives them all, in their order. In
  // `a` that is across the lines first (PTX manual, "Matrix Fragments").
  bool isLeft = llvm::any_of(access->getUses(), [](OpOperand &use) {
    return Matmul::is(use.getOwner()) && use.getOperandNumber() == 0;
  });
  uint32_t first = 2 * layout.getLanes()[isLeft ? laneBits - 1 : 1];
  auto distance = [&](uint32_t bit) {
    return std::tuple(bit != first, !(bit / 2 & layout.getLaneBits()), bit);
  };
  llvm::sort(others,
             [&](uint32_t a, uint32_t b) { return distance(a) < distance(b); });
  LinearMap together(ArrayRef(others).take_front(2));
  LinearMap apart(ArrayRef(others).drop_front(together.getInputBits()));

  SmallVector<uint32_t, 3> threads(matrices.lines);
  llvm::append_range(threads, together.getBases());
  threads.resize(laneBits, 0);
  llvm::append_range(threads, layout.getWarps());

  auto store = dyn_cast<StoreOp>(*access);
  Registers registers = store ? lowering.get(store.getValue())
                              : Registers(layout.getRegisterCount());
  const LoweredBuffer &buffer = lowering.buffers.at(getBuffer(access));
  Type element =
      lowering.getRegisterType(getBufferElement(getBuffer(access).getType()));
  unsigned count = 1U << together.getInputBits();
  unsigned packing = 1U << word.getInputBits();
  for (unsigned i = 0; i < 1U << apart.getInputBits(); ++i) {
    auto at = [&](unsigned matrix, unsigned position) -> Value & {
      return registers[layout.findRegister(apart(i) | together(matrix) |
                                           word(position))];
    };
    Value address =
        getSwizzledAddress(access, LinearMap(threads), apart(i), lowering);
    if (store) {
      SmallVector<Value, 4> words;
      for (unsigned matrix = 0; matrix < count; ++matrix) {
        SmallVector<Value, 4> elements;
        for (unsigned position = 0; position < packing; ++position)
          elements.push_back(at(matrix, position));
        words.push_back(joinBits(elements, lowering));
      }
      ptx::StoreMatricesOp::create(lowering, address, words, buffer.number,
                                   matrices.transposed);
      continue;
    }
    auto load = ptx::LoadMatricesOp::create(
        lowering, SmallVector<Type>(count, lowering.getI32Type()), address,
        buffer.number, matrices.transposed);
    for (auto [matrix, bits] : llvm::enumerate(load.getFragment()))
      for (unsigned position = 0; position < packing; ++position)
        at(matrix, position) = unpackWord(bits, element, position, lowering);
  }
  if (!store)
    lowering.registers[access->getResult(0)] = registers;
}
