//===- Module.cpp - kernelopt._native -------------------------------------===//
//
// python/kernelopt/_native.pyi says what each function does.
//
//===----------------------------------------------------------------------===//

#include "Dispatcher.h"
#include "Launchable.h"

#include "kernel-c/Compiler.h"

#include <cstdlib>

using namespace kernelopt::python;

static nb::dict compile(const nb::object &request) {
  auto encode = [&](const char *field) {
    return nb::cast<nb::bytes>(
        request.attr(field).attr("encode")("utf-8", "surrogateescape"));
  };
  auto isSet = [&](const char *field) {
    return nb::cast<bool>(request.attr(field));
  };
  nb::bytes text = encode("source"), sourceName = encode("source_name"),
            kernel = encode("kernel"), architecture = encode("arch"),
            ptxas = encode("ptxas");
  bool isChecked = !request.attr("check").is_none();
  nb::bytes checked = isChecked ? encode("check") : nb::bytes("");
  KernelCompileOptions options = {};
  options.sourceName = sourceName.c_str();
  options.kernel = kernel.c_str();
  options.architecture = architecture.c_str();
  options.forSimulator = isSet("for_simulator");
  options.guardUnproved = isSet("guard_unproved");
  options.optimistic = isSet("optimistic");
  options.keepStages = isSet("keep_stages");
  options.reportPage = isSet("report_page");
  options.cubin = isSet("cubin");
  options.ptxas = ptxas.c_str();
  options.check = isChecked ? checked.c_str() : nullptr;
  options.audit = isSet("audit");
  options.sharedBytes = nb::cast<int64_t>(request.attr("shared_bytes"));
  std::vector<int64_t> launches;
  for (nb::handle number : request.attr("launches"))
    launches.push_back(nb::cast<int64_t>(number));
  options.launchNumbers = launches.data();
  options.launchNumberCount = launches.size();
  options.races = nb::cast<int64_t>(request.attr("races"));
  std::unique_ptr<KernelProgram, void (*)(KernelProgram *)> program(
      callUnlocked(kernelCompileSized, text.c_str(), text.size(), &options,
                   sizeof options),
      kernelDestroyProgram);
  if (PyErr_Occurred())
    throw nb::python_error();

  // In the order of `KernelArtifact`.
  constexpr std::array names = {"code",        "description", "report",
                                "diagnostics", "checked",     "scheduled",
                                "lowered",     "nvvm",        "page"};
  nb::dict artifacts;
  for (size_t artifact = 0; artifact < names.size(); ++artifact) {
    size_t size = 0;
    const char *data =
        kernelGetArtifact(program.get(), KernelArtifact(artifact), &size);
    artifacts[names[artifact]] = nb::bytes(data, size);
  }
  return artifacts;
}

NB_MODULE(_native, module) {
  // A kernel and its module's globals refer to each other until the process
  // ends.
  nb::set_leak_warnings(false);
  module.attr("SIMULATOR") = Tensors::simulator;
  module.attr("BUILD_ID") = kernelGetBuildId();

  module.def("compile", compile);
  module.def("get_architecture", [](int ordinal) -> nb::object {
    const char *name = kernelGetArchitecture(getDevice(ordinal));
    return name ? decode(name) : nb::none();
  });
  module.def("get_shared_bytes", [](int ordinal) {
    return kernelGetSharedBytes(getDevice(ordinal));
  });
  module.def("synchronize", [](int ordinal) {
    check(callUnlocked(kernelSynchronize, getDevice(ordinal)));
  });

  module.def("observe_launches", Dispatcher::observeLaunches, nb::arg().none());

  module.def("fail_at_exit", [] {
    // Python has then run its exit handlers and flushed its files.
    constexpr int faultStatus = 3;
    Py_AtExit([] { std::exit(faultStatus); });
  });

  nb::class_<Function>(module, "Function")
      .def(nb::init<int, const nb::bytes &, const nb::str &>())
      .def("get_usage", [](const Function &function) {
        int registers = 0, localBytes = 0;
        check(callUnlocked(kernelGetUsage, function.handle, &registers,
                           &localBytes));
        return nb::make_tuple(registers, localBytes);
      });
  nb::class_<Dispatcher>(module, "Dispatcher",
                         nb::type_slots(Dispatcher::collectorSlots))
      .def(nb::init<nb::str, nb::handle, bool, nb::object, nb::object>());
  defineLaunchable(module);
}
