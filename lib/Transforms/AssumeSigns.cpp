//===- AssumeSigns.cpp - Divisions that keep neighbours together ----------===//
//
// `columns % n` is how ported kernels keep a tile inside its matrix. If 16
// divides `n`, each 16 columns stay adjacent, but only where none is negative:
// a signed remainder takes -16 and -15 to 0 and -15. So where a launch check
// can rule out negative operands, the remainder becomes unsigned, and accesses
// through it can be vectors. Likewise a quotient, which is then the same for
// all 16. An unsigned division also takes fewer instructions.
//
//===----------------------------------------------------------------------===//

#include "kernel/Analysis/SymbolicValues.h"
#include "kernel/Analysis/TermWalks.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Prover/LaunchBounds.h"
#include "kernel/Transforms/KnownLaunches.h"
#include "kernel/Transforms/LaunchCheckWriter.h"
#include "kernel/Transforms/Steps.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::kernel;

/// The signed divisions of tiles that indices and masks are made of.
static SmallVector<Operation *> findDivisions(FuncOp kernel) {
  SetVector<Value> parts;
  kernel.walk(
      [&](GlobalPtrOp pointer) { parts.insert_range(pointer.getIndices()); });
  kernel.walk([&](AccessOp access) {
    if (access.getMask())
      parts.insert(access.getMask());
  });
  SmallVector<Operation *> found;
  for (size_t i = 0; i < parts.size(); ++i) {
    Operation *op = parts[i].getDefiningOp();
    if (!op || !isTile(parts[i].getType()) || !isMemoryEffectFree(op))
      continue;
    parts.insert_range(op->getOperands());
    if (isa<arith::DivSIOp, arith::RemSIOp>(op))
      found.push_back(op);
  }
  return found;
}

void mlir::kernel::assumeSigns(FuncOp kernel, const KnownLaunches &launches) {
  TermBuilder terms;
  SymbolicValues values(kernel, terms);
  // Where accesses are to be proved, a check would put off an error until some
  // launch breaks it. Only vectors are worth that.
  bool guardsAll = true;
  kernel.walk([&](AccessOp access) {
    guardsAll &=
        access.getGuarded() || isa<SharedType>(getBuffer(access).getType());
  });
  SmallVector<std::pair<Operation *, Term>> settled;
  for (Operation *op : findDivisions(kernel)) {
    Term element = values.getAnyElement(op->getResult(0).getType());
    Term dividend = values.get(op->getOperand(0), element);
    Term divisor = values.get(op->getOperand(1), element);
    bool mayAssume =
        guardsAll || (divisor->divisor != 1 && dividend->range.low < 0);
    auto ensure = [&](Term operand) {
      if (operand->range.low >= 0)
        return terms.truth(true);
      return mayAssume ? getNotNegativeCondition(operand) : Term();
    };
    Term first = ensure(dividend);
    Term second = first ? ensure(divisor) : Term();
    if (second && launches.allow(first & second))
      settled.push_back({op, first & second});
  }

  LaunchCheckWriter writer(kernel);
  for (auto [op, condition] : settled)
    if (!condition->isTrue())
      writer.write(condition, op->getLoc(),
                   "the operands of a division are not negative",
                   /*optimistic=*/true);
  for (Operation *op : llvm::make_first_range(settled)) {
    TileBuilder builder(op);
    Value a = op->getOperand(0), b = op->getOperand(1);
    op->getResult(0).replaceAllUsesWith(
        isa<arith::RemSIOp>(op) ? builder.apply<arith::RemUIOp>(a, b)
                                : builder.apply<arith::DivUIOp>(a, b));
    op->erase();
  }
}
