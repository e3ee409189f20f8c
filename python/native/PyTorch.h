//===- PyTorch.h - What DLPack does not say of a PyTorch tensor -----------===//
//
// PyTorch is never imported or linked here: it is loaded already if one of its
// tensors is an argument.
//
//===----------------------------------------------------------------------===//

#ifndef PYTHON_NATIVE_PYTORCH_H
#define PYTHON_NATIVE_PYTORCH_H

#include "Errors.h"

namespace kernelopt::python {

class PyTorch {
public:
  /// Null unless `type` is `torch.Tensor` or derives from it.
  static const PyTorch *find(nb::handle type);

  /// Whether the tensor's values are the negatives of those in its memory.
  bool isNegated(nb::handle tensor) const;
  bool isPinned(nb::handle tensor) const;
  /// Tells autograd that the tensor was written. PyTorch itself passes over an
  /// inference tensor, which has no version.
  void bumpVersion(nb::handle tensor) const;

private:
  /// These last as long as the process.
  nb::handle isNeg, pinnedTest, incrementVersion;
  /// Whether `incrementVersion` takes a tuple of tensors, rather than one.
  bool takesTuple = false;
};

} // namespace kernelopt::python

#endif // PYTHON_NATIVE_PYTORCH_H
