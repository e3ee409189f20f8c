//===- OverlapProducts.h - Products that outlast their trip ---------------===//

#ifndef KERNEL_SCHEDULE_OVERLAPPRODUCTS_H
#define KERNEL_SCHEDULE_OVERLAPPRODUCTS_H

#include "ChooseCopies.h"

namespace mlir::kernel {

/// Lets each trip's products run until the next trip has started its own, if
/// that is safe, and says whether it is. `fetches` are the loop's.
bool overlapProducts(scf::ForOp loop, ArrayRef<Fetch> fetches);

} // namespace mlir::kernel

#endif // KERNEL_SCHEDULE_OVERLAPPRODUCTS_H
