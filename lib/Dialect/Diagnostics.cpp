//===- Diagnostics.cpp - Errors that end in a stable tag ------------------===//

#include "kernel/Dialect/Diagnostics.h"

using namespace mlir;
using namespace mlir::kernel;

StringRef mlir::kernel::getSpelling(Tag tag) {
  switch (tag) {
  case Tag::OutOfBounds:
    return "out-of-bounds";
  case Tag::SpeculativeLoad:
    return "speculative-load";
  case Tag::UninitializedRead:
    return "uninitialized-read";
  case Tag::MisalignedVector:
    return "misaligned-vector";
  case Tag::MutableGlobal:
    return "mutable-global";
  case Tag::SharedCapacity:
    return "shared-capacity";
  case Tag::Unsupported:
    return "unsupported";
  case Tag::Undecided:
    return "undecided";
  case Tag::Limit:
    return "limit";
  case Tag::Overlap:
    return "overlap";
  case Tag::MissingBarrier:
    return "missing-barrier";
  case Tag::ClusterRace:
    return "cluster-race";
  }
  llvm_unreachable("every tag has a spelling");
}

InFlightDiagnostic mlir::kernel::report(Location location, Tag tag,
                                        const Twine &message) {
  return emitError(location, message + " [" + getSpelling(tag) + "]");
}
