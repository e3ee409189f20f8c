//===- Errors.h - The C API's errors as Python exceptions -----------------===//

#ifndef PYTHON_NATIVE_ERRORS_H
#define PYTHON_NATIVE_ERRORS_H

#include "kernel-c/Runtime.h"

#include <nanobind/nanobind.h>

#include <memory>
#include <string>

namespace nb = nanobind;

namespace kernelopt::python {

struct ErrorDeleter {
  void operator()(KernelError *error) const { kernelDestroyError(error); }
};
using OwnedError = std::unique_ptr<KernelError, ErrorDeleter>;

/// Bytes that are not UTF-8, as a file's name may have, are kept as escapes.
nb::object decode(std::string_view text);

/// Raises `KernelFault` or `LaunchError`.
[[noreturn]] void raise(const KernelError &error);
[[noreturn]] void raiseLaunchError(const std::string &message);

/// Takes ownership of the result of a function of the C API, and raises it.
inline void check(KernelError *result) {
  if (OwnedError error{result})
    raise(*error);
}

/// Takes ownership of the result of a function of Python's, or raises its
/// error.
inline nb::object own(PyObject *result) {
  if (!result)
    throw nb::python_error();
  return nb::steal(result);
}

/// Runs the handlers of pending signals, and says whether one raised.
bool runSignalHandlers();

/// Calls a function of the C API while other Python threads run. If a signal's
/// handler raises meanwhile, the function fails, and that exception is set.
template <typename Function, typename... Arguments>
auto callUnlocked(Function function, Arguments... arguments) {
  nb::gil_scoped_release unlocked;
  KernelInterruptCheck last = kernelSetInterruptCheck(runSignalHandlers);
  auto result = function(arguments...);
  kernelSetInterruptCheck(last);
  return result;
}

} // namespace kernelopt::python

#endif // PYTHON_NATIVE_ERRORS_H
