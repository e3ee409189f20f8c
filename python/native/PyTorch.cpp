//===- PyTorch.cpp - What DLPack does not say of a PyTorch tensor ---------===//

#include "PyTorch.h"

using namespace kernelopt::python;

const PyTorch *PyTorch::find(nb::handle type) {
  nb::handle torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  if (!torch)
    return nullptr;
  nb::object tensor = nb::getattr(torch, "Tensor", nb::none());
  if (!PyType_Check(tensor.ptr()) || !nb::issubclass(type, tensor))
    return nullptr;

  static PyTorch found;
  if (!found.isNeg) {
    // The public function is a wrapper in Python that doubles the cost. What it
    // wraps takes a tuple in every release that has the exchange API.
    bool isRecent = nb::hasattr(tensor, "__dlpack_c_exchange_api__");
    nb::object increment =
        isRecent ? nb::getattr(torch.attr("_C"), "_increment_version")
                 : nb::getattr(torch.attr("autograd").attr("graph"),
                               "increment_version");
    nb::object isNeg = tensor.attr("is_neg");
    found.pinnedTest = nb::getattr(tensor, "is_pinned").release();
    found.takesTuple = isRecent;
    found.incrementVersion = increment.release();
    found.isNeg = isNeg.release();
  }
  return &found;
}

/// Quicker than nanobind's call, which is made for any arguments.
static nb::object call(nb::handle function, nb::handle argument) {
  return own(
      PyObject_CallFunctionObjArgs(function.ptr(), argument.ptr(), nullptr));
}

bool PyTorch::isNegated(nb::handle tensor) const {
  return call(isNeg, tensor).is(Py_True);
}

bool PyTorch::isPinned(nb::handle tensor) const {
  return pinnedTest(tensor).is(Py_True);
}

void PyTorch::bumpVersion(nb::handle tensor) const {
  call(incrementVersion,
       takesTuple ? own(PyTuple_Pack(1, tensor.ptr())) : nb::borrow(tensor));
}
