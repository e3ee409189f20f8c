//===- InlineCalls.cpp - Inlining every helper ----------------------------===//
//
// Upstream's inliner canonicalizes as it goes, which would fold away mistakes
// before the checks see them, and by upstream's meaning of division and shifts.
//
//===----------------------------------------------------------------------===//

#include "Normalization.h"
#include "kernel/Dialect/Diagnostics.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::kernel;

/// Replaces `call`, and adds the calls that it brings to `calls`.
static LogicalResult inlineCall(func::CallOp call, func::FuncOp callee,
                                SmallVectorImpl<func::CallOp> &calls) {
  if (!callee || !callee.getBody().hasOneBlock() ||
      !isa<func::ReturnOp>(callee.front().back()))
    return report(call.getLoc(), Tag::Unsupported,
                  "'" + call.getCallee() +
                      "' needs a body of one block, to be inlined");
  OpBuilder builder(call);
  IRMapping values;
  values.map(callee.getArguments(), call.getOperands());
  for (Operation &op : callee.front().without_terminator())
    builder.clone(op, values)->walk([&](Operation *clone) {
      clone->setLoc(CallSiteLoc::get(clone->getLoc(), call.getLoc()));
      if (auto inner = dyn_cast<func::CallOp>(clone))
        calls.push_back(inner);
    });
  for (auto [result, returned] :
       llvm::zip(call.getResults(), callee.front().back().getOperands()))
    result.replaceAllUsesWith(values.lookup(returned));
  call.erase();
  return success();
}

LogicalResult mlir::kernel::inlineCalls(ModuleOp module) {
  SymbolTable symbols(module);
  SmallVector<func::CallOp> calls;
  for (FuncOp kernel : module.getOps<FuncOp>())
    kernel.walk([&](func::CallOp call) { calls.push_back(call); });
  while (!calls.empty()) {
    func::CallOp call = calls.pop_back_val();
    if (failed(inlineCall(call, symbols.lookup<func::FuncOp>(call.getCallee()),
                          calls)))
      return failure();
  }
  bool hasKernels = !module.getOps<FuncOp>().empty();
  for (Operation &op : llvm::make_early_inc_range(module.getOps())) {
    auto helper = dyn_cast<func::FuncOp>(op);
    if (helper && (hasKernels || helper.isPrivate()))
      op.erase();
    else if (!isa<FuncOp, memref::GlobalOp>(op))
      return report(
          op.getLoc(), Tag::Unsupported,
          "a file holds kernel.func kernels, their func.func helpers and "
          "memref.global tables, not this '" +
              op.getName().getStringRef() + "'");
  }
  return success();
}
