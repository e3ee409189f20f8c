//===- OverlapMatmuls.h - Matmuls that outlast their iteration ------------===//

#ifndef KERNEL_SCHEDULE_OVERLAPMATMULS_H
#define KERNEL_SCHEDULE_OVERLAPMATMULS_H

#include "ChooseCopies.h"

namespace mlir::kernel {

/// Lets each iteration's matmuls run until the next iteration has started its
/// own, if that is safe, and says whether it is. `fetches` are the loop's.
bool overlapMatmuls(scf::ForOp loop, ArrayRef<Fetch> fetches);

} // namespace mlir::kernel

#endif // KERNEL_SCHEDULE_OVERLAPMATMULS_H
