//===- AccessGuards.cpp - The tests that keep an access in bounds ---------===//

#include "AccessGuards.h"

#include "kernel/Analysis/AccessPattern.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/TileBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::kernel;
using enum arith::CmpIPredicate;

SmallVector<GuardOp, 1> mlir::kernel::findGuards(AccessOp access) {
  SmallVector<GuardOp, 1> guards;
  for (Operation *op = access->getPrevNode(); op; op = op->getPrevNode()) {
    if (isa<GuardOp>(op) && op->getLoc() == access.getLoc())
      guards.insert(guards.begin(), cast<GuardOp>(op));
    else if (op->getNumRegions() || !isMemoryEffectFree(op))
      break;
  }
  return guards;
}

bool mlir::kernel::mayStopShort(Operation *loop) {
  return contains<AssertOp, scf::WhileOp>(loop);
}

/// For each dimension, a power of two such that `load` enables its indices in
/// whole aligned runs of that length.
static SmallVector<int64_t> findRuns(LoadOp load, SymbolicValues &values) {
  AccessPattern pattern(load, values);
  Term element = getBitwiseElement(load.getType(), values);
  return llvm::map_to_vector(getIndices(load), [&](Value index) {
    Term first = values.get(index, element);
    int64_t run = 1;
    for (uint32_t bit : pattern.getUniformVectorBits()) {
      if (getCoefficient(first, bit) != Int(run))
        break;
      first = first - values.getDigit(llvm::Log2_32(bit), 1) * run;
      if (getPowerOfTwoFactor(first->divisor) < 2 * run)
        break;
      run *= 2;
    }
    return run;
  });
}

void mlir::kernel::confine(ArrayRef<LoadOp> loads, SymbolicValues &values) {
  auto allRuns = llvm::map_to_vector<0>(
      loads, [&](LoadOp load) { return findRuns(load, values); });
  for (auto [original, runs] : llvm::zip(loads, allRuns)) {
    LoadOp load = original;
    TileBuilder builder(load);
    Value mask = load.getMask();
    for (auto [dimension, given] : llvm::enumerate(getIndices(load))) {
      Value end = builder.extent(getBuffer(load), dimension);
      // With the end at a whole run, the test is the same throughout each.
      end = builder.apply<arith::AndIOp>(end, -runs[dimension]);
      // Read as unsigned, a negative i32 is at least 2^31.
      bool isNarrow = getElementTypeOrSelf(given).isInteger(32);
      if (isNarrow)
        end = builder.resize(
            builder.apply<arith::MinSIOp>(end, int64_t(1) << 31), 32);
      Value index = isNarrow ? given : builder.resize(given, 64);
      mask = builder.both(mask, builder.compare(ult, index, end));
    }
    if (mask)
      load.getMaskMutable().assign(builder.spread(mask, load.getType()));
  }
}
