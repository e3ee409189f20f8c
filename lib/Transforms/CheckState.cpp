//===- CheckState.cpp - What launches share, and what they fix ------------===//

#include "Normalization.h"
#include "kernel/Analysis/Loops.h"
#include "kernel/Dialect/Authors.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/Limits.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::kernel;

static LogicalResult refuseMutableGlobal(Location location, StringRef name,
                                         StringRef consequence) {
  InFlightDiagnostic error =
      report(location, Tag::MutableGlobal,
             "every launch on every stream would share '" + name + "', so " +
                 consequence);
  error.attachNote()
      << "for scratch, use kernel.workspace, which belongs to one "
         "launch; for lasting state, pass a buffer";
  return error;
}

LogicalResult mlir::kernel::checkGlobals(ModuleOp module) {
  for (auto global : module.getOps<memref::GlobalOp>()) {
    if (!global.getConstant())
      return refuseMutableGlobal(global.getLoc(), global.getSymName(),
                                 "it must be constant");
    if (!isa_and_nonnull<DenseIntOrFPElementsAttr>(
            global.getInitialValueAttr()) ||
        !isElement(global.getType().getElementType()) ||
        !isRowMajor(global.getType()))
      return report(
          global.getLoc(), Tag::Unsupported,
          "a constant table is row-major, and has a dense value of one "
          "of the dialect's element types");
    uint64_t bytes = getElementBytes(global.getType().getElementType());
    for (uint64_t extent : global.getType().getShape())
      bytes = llvm::SaturatingMultiply(bytes, extent);
    if (bytes > limits::fileBytes)
      return report(global.getLoc(), Tag::Limit,
                    "a constant table has at most " + Twine(limits::fileBytes) +
                        " bytes; pass a larger one as a buffer");
  }
  return success();
}

static bool isComputed(Value value) {
  Operation *op = value.getDefiningOp();
  return op && isa<arith::ArithDialect>(op->getDialect()) &&
         op->getNumResults() == 1 && value.getType().isInteger() &&
         !isa<arith::BitcastOp>(op) &&
         llvm::all_of(op->getOperandTypes(),
                      [](Type x) { return x.isInteger(); });
}

static bool isGiven(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op)
    return isa<FuncOp>(value.getParentBlock()->getParentOp()) &&
           value.getType().isInteger();
  return isa<NumProgramsOp>(op) ||
         (isa<DimOp, StrideOp>(op) && isa<BlockArgument>(op->getOperand(0)));
}

DenseSet<Value> mlir::kernel::findLaunchValues(FuncOp kernel) {
  DenseSet<Value> found;
  found.insert_range(llvm::make_filter_range(kernel.getArguments(), isGiven));
  auto isFound = [&](Value value) { return found.contains(value); };
  for (Operation &op : kernel.front())
    for (Value result : op.getResults())
      if (isGiven(result) ||
          (isComputed(result) && llvm::all_of(op.getOperands(), isFound)))
        found.insert(result);
  return found;
}

/// What a computed value, or the result of a branch, is made from.
static SmallVector<Value> getSources(Value value) {
  auto branch = value.getDefiningOp<scf::IfOp>();
  if (!branch)
    return value.getDefiningOp()->getOperands();
  unsigned number = cast<OpResult>(value).getResultNumber();
  return {branch.getCondition(), branch.thenYield().getOperand(number),
          branch.elseYield().getOperand(number)};
}

/// The values that requires depend on, and that the launcher could compute if
/// branches were selects.
static SetVector<Value> findRequiredValues(FuncOp kernel) {
  DenseSet<Value> known;
  known.insert_range(llvm::make_filter_range(kernel.getArguments(), isGiven));
  auto isKnown = [&](Value value) { return known.contains(value); };
  SetVector<Value> required;
  kernel.walk([&](Operation *op) {
    for (Value result : op->getResults())
      if (isGiven(result) || ((isComputed(result) || isa<scf::IfOp>(op)) &&
                              llvm::all_of(getSources(result), isKnown)))
        known.insert(result);
    for (Operation *user = isa<RequireOp>(op) ? op : nullptr;
         isa_and_nonnull<RequireOp, scf::IfOp>(user);
         user = user->getParentOp())
      if (isKnown(user->getOperand(0)))
        required.insert(user->getOperand(0));
  });
  for (size_t i = 0; i < required.size(); ++i)
    if (!isGiven(required[i]))
      required.insert_range(getSources(required[i]));
  return required;
}

void mlir::kernel::selectLaunchValues(FuncOp kernel) {
  SetVector<Value> required = findRequiredValues(kernel);
  auto isRequired = [&](Value value) { return required.contains(value); };
  kernel.walk([&](scf::IfOp branch) {
    if (llvm::none_of(branch.getResults(), isRequired))
      return;
    for (Region &arm : branch->getRegions())
      for (Operation &op : llvm::make_early_inc_range(arm.front()))
        if (!op.getNumRegions() && llvm::any_of(op.getResults(), isRequired))
          op.moveBefore(branch);
    OpBuilder builder(branch);
    for (Value result : branch.getResults()) {
      if (!isRequired(result))
        continue;
      SmallVector<Value> sources = getSources(result);
      Value chosen = arith::SelectOp::create(
          builder, branch.getLoc(), sources[0], sources[1], sources[2]);
      result.replaceAllUsesWith(chosen);
      required.insert(chosen);
    }
  });
}

namespace {
class LaunchValues {
public:
  /// Refuses `value` unless the launcher can compute it.
  LogicalResult check(Value value, Operation *user, StringRef what) {
    SmallVector<Value> pending = {value};
    while (!pending.empty()) {
      Value next = pending.pop_back_val();
      if (!seen.insert(next).second)
        continue;
      Operation *op = next.getDefiningOp();
      if (isComputed(next)) {
        llvm::append_range(pending, op->getOperands());
      } else if (!isGiven(next)) {
        InFlightDiagnostic error =
            report(user->getLoc(), Tag::Unsupported,
                   what + " must depend only on launch values");
        error.attachNote(next.getLoc())
            << "the launcher cannot compute this; it knows integer arguments, "
               "extents, strides and num_programs";
        if (isa<RequireOp>(user))
          error.attachNote()
              << "use "
              << (isFromPython(user->getLoc()) ? "tl.device_assert"
                                               : "kernel.assert")
              << " to check it on the device";
        return error;
      }
    }
    return success();
  }

private:
  DenseSet<Value> seen;
};
} // namespace

static LogicalResult checkPlace(Operation *op, LaunchValues &values) {
  if (auto table = dyn_cast<memref::GetGlobalOp>(op); table && isWritten(table))
    return refuseMutableGlobal(op->getLoc(), table.getName(),
                               "no kernel may write it");
  if (isa<WorkspaceOp>(op)) {
    if (!isa<FuncOp>(op->getParentOp()))
      return report(op->getLoc(), Tag::Unsupported,
                    "a workspace cannot be made inside a loop or a branch");
    for (Value extent : op->getOperands())
      if (failed(values.check(extent, op, "a workspace's extents")))
        return failure();
  }
  if (!isa<RequireOp>(op))
    return success();
  for (Operation *around = op->getParentOp(); !isa<FuncOp>(around);
       around = around->getParentOp()) {
    if (isLoop(around))
      return report(op->getLoc(), Tag::Unsupported,
                    "a require cannot stand inside a loop; move it before the "
                    "loop, or use kernel.assert");
    if (failed(values.check(around->getOperand(0), op,
                            "the branches around a require")))
      return failure();
  }
  return values.check(op->getOperand(0), op, "a require");
}

LogicalResult mlir::kernel::checkLaunchValues(FuncOp kernel) {
  LaunchValues values;
  return failure(kernel
                     .walk([&](Operation *op) -> WalkResult {
                       return checkPlace(op, values);
                     })
                     .wasInterrupted());
}
