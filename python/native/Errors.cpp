//===- Errors.cpp - The C API's errors as Python exceptions ---------------===//

#include "Errors.h"

#include <unistd.h>

using namespace kernelopt;

bool python::runSignalHandlers() {
  // Only the main thread runs them, and the others need not wait for the GIL.
  if (gettid() != getpid())
    return false;
  nb::gil_scoped_acquire locked;
  return PyErr_CheckSignals() != 0;
}

nb::object python::decode(std::string_view text) {
  return own(PyUnicode_DecodeUTF8(text.data(), Py_ssize_t(text.size()),
                                  "backslashreplace"));
}

[[noreturn]] static void raiseInstance(const nb::object &exception) {
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  throw nb::python_error();
}

void python::raise(const KernelError &error) {
  if (error.kind == KernelErrorInterrupted)
    throw nb::python_error();
  nb::object message = nb::module_::import_("kernelopt.frontend")
                           .attr("quote_source")(decode(error.message));
  nb::module_ errors = nb::module_::import_("kernelopt.errors");
  auto tag = nb::arg("tag") = decode(error.tag);
  if (std::string_view(error.tag) == "internal")
    raiseInstance(errors.attr("CompileError")(message));
  if (error.kind != KernelErrorFault)
    raiseInstance(errors.attr("LaunchError")(message, std::move(tag)));
  nb::object fault = errors.attr("KernelFault")(
      message, nb::make_tuple(error.block[0], error.block[1], error.block[2]),
      std::move(tag));
  for (nb::handle observe : nb::module_::import_("kernelopt.runtime.devices")
                                .attr("fault_observers"))
    observe(fault);
  raiseInstance(fault);
}

void python::raiseLaunchError(const std::string &message) {
  raiseInstance(nb::module_::import_("kernelopt.errors")
                    .attr("LaunchError")(decode(message)));
}
