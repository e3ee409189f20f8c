//===- AssumeSigns.cpp - Divisions that keep neighbours together ----------===//
//
// `columns % n` is how ported kernels keep a tile inside its matrix. If 16
// divides `n`, each 16 columns stay adjacent, but only where none is negative:
// a signed remainder takes -16 and -15 to 0 and -15. So where a launch check
// can rule out negative operands, the remainder becomes unsigned, and accesses
// through it can be vectors. Likewise a quotient, which is then the same for
// all 16.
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

/// The signed divisions of tiles that global accesses' indices are made of.
static SmallVector<Operation *> findDivisions(FuncOp kernel) {
  SetVector<Value> parts;
  kernel.walk(
      [&](GlobalPtrOp pointer) { parts.insert_range(pointer.getIndices()); });
  SmallVector<Operation *> found;
  for (size_t i = 0; i < parts.size(); ++i) {
    Operation *op = parts[i].getDefiningOp();
    if (!op || !isTile(parts[i].getType()) || !isPure(op))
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
  SmallVector<std::pair<Operation *, Term>> settled;
  for (Operation *op : findDivisions(kernel)) {
    Term element = values.getAnyElement(op->getResult(0).getType());
    Term dividend = values.get(op->getOperand(0), element);
    Term divisor = values.get(op->getOperand(1), element);
    if (dividend->range.low >= 0 || divisor->divisor == 1)
      continue;
    Term first = getNotNegativeCondition(dividend);
    Term second = first ? getNotNegativeCondition(divisor) : Term();
    if (second && launches.allow(first & second))
      settled.push_back({op, first & second});
  }

  LaunchCheckWriter writer(kernel);
  for (auto [op, condition] : settled)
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
