//===- Rechecks.h - The parts of the re-check -----------------------------===//

#ifndef KERNEL_LIB_VERIFY_RECHECKS_H
#define KERNEL_LIB_VERIFY_RECHECKS_H

#include "kernel/Prover/Collisions.h"

namespace mlir::kernel {

/// No buffer is read after another has been written over it.
LogicalResult verifyOffsets(FuncOp kernel);
/// Each vector is contiguous and aligned, and its mask is as it claims.
LogicalResult verifyVectors(FuncOp kernel, SymbolicValues &values);
/// Every asynchronous copy and product is waited for, and fenced from what
/// threads do, before its memory or its result is used.
LogicalResult verifyAsync(FuncOp kernel, SymbolicValues &values);
/// No two conflicting accesses can run without a barrier between them.
LogicalResult verifyBarriers(FuncOp kernel, Collisions &collisions);

/// The same between the blocks of a cluster, none of which ends while another
/// can touch its memory.
LogicalResult verifyClusters(FuncOp kernel, Prover &prover);

} // namespace mlir::kernel

#endif // KERNEL_LIB_VERIFY_RECHECKS_H
