//===- CheckLimits.cpp - Refusing what is too large, before making it -----===//

#include "Normalization.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/Limits.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mlir::kernel;

namespace {
/// Measures functions as they will be once their calls are inlined.
class Measurer {
public:
  struct Size {
    int64_t ops = 0, depth = 0;
  };

  /// Adds `op`, which stands inside `depth` regions and calls, to `total`.
  LogicalResult add(Operation *op, int64_t depth, Size &total) {
    total.depth = std::max(total.depth, depth);
    ++total.ops;
    if (auto call = dyn_cast<func::CallOp>(op);
        call && depth <= limits::nesting)
      if (failed(addCallee(call, depth, total)))
        return failure();
    if (total.depth > limits::nesting)
      return report(op->getLoc(), Tag::Limit,
                    "regions and calls nest more than " +
                        Twine(limits::nesting) + " deep");
    if (total.ops > limits::ops)
      return report(
          op->getLoc(), Tag::Limit,
          "there are more than " + Twine(limits::ops) +
              " ops once calls are inlined; use a loop, or several files");
    for (Region &region : op->getRegions())
      for (Operation &inner : region.getOps())
        if (failed(add(&inner, depth + 1, total)))
          return failure();
    return success();
  }

private:
  LogicalResult addCallee(func::CallOp call, int64_t depth, Size &total) {
    Operation *callee =
        symbols.lookupNearestSymbolFrom(call, call.getCalleeAttr());
    if (!callee)
      return success();
    if (!sizes.contains(callee)) {
      if (!open.insert(callee).second)
        return report(
            call.getLoc(), Tag::Limit,
            "'" + call.getCallee() +
                "' calls itself, so it cannot be inlined; use a loop");
      Size size;
      if (failed(add(callee, depth, size)))
        return failure();
      sizes[callee] = {size.ops, size.depth - depth};
    }
    total.ops += sizes[callee].ops;
    total.depth = std::max(total.depth, depth + sizes[callee].depth);
    return success();
  }

  SymbolTableCollection symbols;
  DenseMap<Operation *, Size> sizes;
  DenseSet<Operation *> open;
};
} // namespace

LogicalResult mlir::kernel::checkCallLimits(ModuleOp module) {
  Measurer measurer;
  Measurer::Size total;
  for (FuncOp kernel : module.getOps<FuncOp>())
    if (failed(measurer.add(kernel, 0, total)))
      return failure();
  return success();
}

LogicalResult mlir::kernel::checkTileLimits(FuncOp kernel) {
  uint64_t threads = kernel.getNumWarps() * warpSize, instructions = 0;
  auto check = [&](Operation *op) -> LogicalResult {
    for (Type type : llvm::make_filter_range(op->getResultTypes(), isTile)) {
      ArrayRef<int64_t> shape = getTileShape(type);
      if (shape.size() > limits::tileRank)
        return report(op->getLoc(), Tag::Limit,
                      "a tile has rank at most " + Twine(limits::tileRank) +
                          ", not " + Twine(shape.size()));
      uint64_t elements = 1;
      for (uint64_t extent : shape)
        elements = llvm::SaturatingMultiply(elements, extent);
      if (elements / threads > limits::elementsPerThread)
        return report(
            op->getLoc(), Tag::Limit,
            spell(type) + " gives each of " + Twine(threads) +
                " threads more than " + Twine(limits::elementsPerThread) +
                " elements; use more warps, or loop over smaller tiles");
      instructions += elements / threads;
    }
    if (instructions > limits::instructions)
      return report(
          op->getLoc(), Tag::Limit,
          "each thread would run more than " + Twine(limits::instructions) +
              " instructions of straight code; loop over smaller tiles");
    return success();
  };
  return failure(kernel
                     ->walk<WalkOrder::PreOrder>(
                         [&](Operation *op) -> WalkResult { return check(op); })
                     .wasInterrupted());
}
