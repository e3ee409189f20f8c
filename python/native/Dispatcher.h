//===- Dispatcher.h - From a Python call to a launch ----------------------===//
//
// A launch that has been seen before runs no Python code of ours. Anything new
// is handed to `kernelopt.runtime.variants`, and its answer is kept.
//
// The first variant of a specialization assumes that written tensors overlap no
// others, and that its optimistic launch checks pass. A launch that breaks some
// of those gets a variant without just these. After three such variants, or
// once it has been loaded for another reason, the variant that assumes nothing
// takes what the others refuse.
//
//===----------------------------------------------------------------------===//

#ifndef PYTHON_NATIVE_DISPATCHER_H
#define PYTHON_NATIVE_DISPATCHER_H

#include "Specializer.h"

#include <unordered_map>

namespace kernelopt::python {

/// `ordinal` may be `Tensors::simulator`.
KernelDevice *getDevice(int ordinal);

/// A kernel that is loaded on a device.
class Function {
public:
  Function(int ordinal, const nb::bytes &code, const nb::str &description);
  Function(const Function &) = delete;
  ~Function();

  KernelDevice *device;
  KernelFunction *handle = nullptr;
};

class Dispatcher {
public:
  Dispatcher(nb::str name, nb::handle parameters, bool usesShapes,
             nb::object adapt, nb::object identify);

  /// `owner` is the `JITFunction`. Returns the `CompiledKernel` that ran.
  nb::object launch(nb::handle owner, nb::handle grid,
                    const Arguments &arguments);
  /// A call of Triton's launcher: three counts of blocks, the stream, the
  /// owner, two kinds of metadata, the hooks to call before and after, and then
  /// the kernel's arguments. `device` is where it runs, unless it has CPU
  /// tensors.
  nb::object launchForTriton(nb::handle, nb::handle device,
                             const Arguments &arguments);
  /// The seconds that the launch takes, or None on the simulator, where the
  /// kernel is only compiled. The arguments are left as they were.
  nb::object measure(nb::handle owner, nb::handle grid,
                     const Arguments &arguments);
  /// The `Specialization` for these arguments, whatever the grid. Nothing is
  /// compiled or loaded.
  nb::object specialize(nb::handle owner, nb::handle grid,
                        const Arguments &arguments);

  /// Has every launch call `observer` with its specialization, until that is
  /// None again.
  static void observeLaunches(nb::handle observer);

  /// Lets Python's collector see the cycles through a dispatcher: a kernel owns
  /// it, and it holds the globals and closures that name the kernel.
  static const PyType_Slot collectorSlots[];

  struct Variant;
  struct Entry;

private:
  struct Call;
  /// Autograd is told of the written tensors only for a plain `Launch`.
  enum class Purpose { Launch, TritonLaunch, Measure };
  struct KeyHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  static int traverse(PyObject *self, visitproc visit, void *arg);
  static int clear(PyObject *self);

  void forgetEntries();
  std::shared_ptr<Entry> findEntry(nb::handle owner, Call &call);
  template <typename Action>
  nb::object
  dispatch(nb::handle owner, nb::handle grid, const Arguments &arguments,
           std::optional<Placement> placement, Purpose purpose, Action action);

  Signature signature;
  Hooks hooks;
  bool usesShapes;
  /// The interpreter's lock protects it. An entry is shared, since another
  /// thread may replace it while a launch has let go of that lock.
  std::unordered_map<std::string, std::shared_ptr<Entry>, KeyHash,
                     std::equal_to<>>
      entries;
  /// The one that was found last, which saves hashing the key again.
  const decltype(entries)::value_type *recent = nullptr;
};

} // namespace kernelopt::python

#endif // PYTHON_NATIVE_DISPATCHER_H
