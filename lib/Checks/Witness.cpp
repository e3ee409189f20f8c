//===- Witness.cpp - Putting an example into words ------------------------===//

#include "Witness.h"

#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Parts.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kernel;

std::string mlir::kernel::describeElement(AccessOp access, const Int &element) {
  ArrayRef<int64_t> shape = getTileShape(access.getPointer().getType());
  if (shape.empty())
    return ("the " + getAccessNoun(access)).str();
  SmallVector<int64_t> place =
      delinearize(int64_t(element), computeStrides(shape));
  for (auto [position, start] :
       llvm::zip(place, getPartOrigin(access.getLoc(), shape.size())))
    position += start;
  return llvm::formatv(shape.size() == 1 ? "element {0} of the tile"
                                         : "element [{0}] of the tile",
                       llvm::make_range(place.begin(), place.end()));
}

std::string mlir::kernel::describeWitness(ArrayRef<std::string> clauses,
                                          const Twine &last) {
  return ("for example " + llvm::join(clauses, ", ") +
          (clauses.empty() ? "" : " and ") + last)
      .str();
}
