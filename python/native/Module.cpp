//===- Module.cpp - kernelopt._native -------------------------------------===//
//
// python/kernelopt/_native.pyi says what each function does.
//
//===----------------------------------------------------------------------===//

#include "Dispatcher.h"

#include "kernel-c/Compiler.h"

using namespace kernelopt::python;
using namespace nb::literals;

static nb::dict compile(const nb::str &source, const nb::str &architecture,
                        bool forSimulator, bool optimistic, bool keepStages) {
  KernelCompileOptions options = {};
  options.architecture = architecture.c_str();
  options.forSimulator = forSimulator;
  options.optimistic = optimistic;
  options.keepStages = keepStages;
  auto text = nb::steal<nb::bytes>(
      own(PyUnicode_AsEncodedString(source.ptr(), "utf-8", "surrogateescape"))
          .release());
  std::unique_ptr<KernelProgram, void (*)(KernelProgram *)> program(
      callUnlocked(kernelCompile, text.c_str(), text.size(), &options),
      kernelDestroyProgram);

  // In the order of `KernelArtifact`.
  constexpr std::array names = {"code",        "description", "report",
                                "diagnostics", "checked",     "scheduled",
                                "lowered",     "nvvm"};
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

  module.def("compile", compile, "source"_a, "architecture"_a,
             "for_simulator"_a, "optimistic"_a, "keep_stages"_a);
  module.def("get_architecture", [](int ordinal) -> nb::object {
    const char *name = kernelGetArchitecture(getDevice(ordinal));
    return name ? decode(name) : nb::none();
  });
  module.def("synchronize", [](int ordinal) {
    check(callUnlocked(kernelSynchronize, getDevice(ordinal)));
  });

  nb::class_<Function>(module, "Function")
      .def(nb::init<int, const nb::bytes &, const nb::str &>());
  nb::class_<Dispatcher>(module, "Dispatcher")
      .def(nb::init<nb::str, nb::handle, bool, nb::object, nb::object>())
      .def("launch", &Dispatcher::launch)
      .def("measure", &Dispatcher::measure)
      .def("specialize", &Dispatcher::specialize);
}
