//===- Preparation.h - Rewrites of Triton's IR before it is imported ------===//
//
// Triton's front end leaves all tidying to passes that the importer takes the
// place of. After these, raw IR is as plain as optimised IR.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_TRITON_PREPARATION_H
#define KERNEL_LIB_TRITON_PREPARATION_H

#include "kernel/Triton/TritonOps.h"

namespace mlir::kernel {

/// Leaves each public function with no calls, and with one block in each
/// region. A region of scalar arithmetic also loses its branches.
LogicalResult flattenFunctions(ModuleOp module);

/// Folds constants, merges repeats, and drops what nothing uses. That includes
/// loads, which Triton would not run either.
void foldFunction(tt::FuncOp function);

/// Whether `op` may go once its results are unused.
bool isDroppable(Operation *op);

/// Takes from loops and branches the values that no effect depends on, and
/// those that they only pass through.
void dropCarriedValues(tt::FuncOp function);

/// For each argument and result of a loop or a branch, what may be handed to
/// it.
RegionBranchInverseSuccessorMapping findIncoming(tt::FuncOp function);

} // namespace mlir::kernel

#endif // KERNEL_LIB_TRITON_PREPARATION_H
