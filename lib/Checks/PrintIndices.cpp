//===- PrintIndices.cpp - Showing what is known of each integer -----------===//

#include "kernel/Analysis/AccessPattern.h"
#include "kernel/Checks/Passes.h"
#include "kernel/Dialect/Diagnostics.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_PRINTINDICESPASS
#include "kernel/Checks/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

static void print(Value value, SymbolicValues &values) {
  Term term = values.get(value, getBitwiseElement(value.getType(), values));
  InFlightDiagnostic remark = emitRemark(value.getLoc())
                              << "range [" << spell(term->range.low) << ", "
                              << spell(term->range.high) << "]";
  uint32_t run = 1;
  while (run < getElementCount(value.getType()) &&
         getCoefficient(term, run) == Int(int64_t(run)))
    run *= 2;
  if (run > 1)
    remark << ", contiguous " << run;
  if (term->divisor > 1 && !term->isConstant())
    remark << ", multiple of " << spell(term->divisor);
}

namespace {
struct PrintIndices : kernel::impl::PrintIndicesPassBase<PrintIndices> {
  LogicalResult runOnKernel(FuncOp kernel) override {
    TermBuilder terms;
    SymbolicValues values(kernel, terms);
    kernel.walk([&](Operation *op) {
      for (Value result : op->getResults())
        if (isIndices(result.getType()) && !isa<arith::ConstantOp>(op))
          print(result, values);
    });
    return success();
  }
};
} // namespace
