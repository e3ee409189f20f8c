//===- Dispatcher.cpp - From a Python call to a launch --------------------===//

#include "Dispatcher.h"

#include "kernel-c/Compiler.h"

#include <algorithm>
#include <map>

using namespace kernelopt::python;

KernelDevice *kernelopt::python::getDevice(int ordinal) {
  if (ordinal == Tensors::simulator)
    return kernelGetSimulator();
  KernelDevice *device = nullptr;
  check(callUnlocked(kernelGetCudaDevice, ordinal, &device));
  return device;
}

Function::Function(int ordinal, const nb::bytes &code,
                   const nb::str &description)
    : device(getDevice(ordinal)) {
  check(callUnlocked(kernelLoad, device, code.c_str(), code.size(),
                     description.c_str(), nullptr, &handle));
}

Function::~Function() {
  // A GPU's kernel stays loaded, since a graph that captured it may still
  // replay.
  if (device == kernelGetSimulator())
    kernelUnload(handle);
}

namespace {
/// One argument of the compiled kernel, as in `kernelopt.frontend.Operand`.
struct Operand {
  enum class Form { Scalar = 1, Span, Shaped, Extent, Stride, Offset };

  size_t node;
  Form form;
  size_t dimension;
  bool isWide, isWritten;
};

/// A `kernelopt.frontend.Capture`. Its own test runs only if the object that
/// was read is no longer there.
struct Capture {
  bool holds() const {
    nb::object now =
        nb::steal(isAttribute ? PyObject_GetAttr(owner.ptr(), key.ptr())
                              : PyObject_GetItem(owner.ptr(), key.ptr()));
    if (!now.is_valid()) {
      if (!PyErr_ExceptionMatches(PyExc_Exception))
        throw nb::python_error();
      PyErr_Clear();
      return false;
    }
    return now.is(value) || nb::cast<bool>(described.attr("matches")(now));
  }

  /// The specialization keeps these alive.
  nb::handle described, owner, key, value;
  bool isAttribute;
};
} // namespace

struct Dispatcher::Variant {
  /// From a `kernelopt.runtime.variants.Variant`.
  explicit Variant(nb::object described)
      : owner(std::move(described)), kernel(owner.attr("kernel")),
        onFirstRun(owner.attr("on_first_run")),
        prepareCheck(owner.attr("prepare_check")),
        function(nb::cast<Function *>(owner.attr("function"))),
        isOptimistic(nb::cast<bool>(owner.attr("is_optimistic"))) {
    for (nb::handle each : owner.attr("operands"))
      operands.push_back({nb::cast<size_t>(each[0]),
                          Operand::Form(nb::cast<int>(each[1])),
                          nb::cast<size_t>(each[2]), nb::cast<bool>(each[3]),
                          nb::cast<bool>(each[4])});
  }

  void noteRun(const KernelLaunch &launch) {
    if (hasRun || std::ranges::count(launch.grid, 0) > 0)
      return;
    hasRun = true;
    if (!onFirstRun.is_none())
      onFirstRun();
  }

  nb::object owner, kernel;
  /// `owner` keeps these alive.
  nb::handle onFirstRun, prepareCheck;
  Function *function;
  bool isOptimistic, hasRun = false;
  std::vector<Operand> operands;
};

/// A bit for each argument, as `kernel.overlapping` has them.
using Overlaps = uint32_t;

struct Dispatcher::Entry {
  bool isStale() const {
    return !std::ranges::all_of(captures, &Capture::holds);
  }

  Variant &get(Overlaps overlaps, bool isGuarded) {
    std::unique_ptr<Variant> &variant = variants[overlaps][isGuarded];
    if (!variant) {
      auto loaded = std::make_unique<Variant>(
          specialization.attr("load")(overlaps, isGuarded));
      // Another thread may have got there first, and be using its own.
      if (!variant)
        variant = std::move(loaded);
    }
    return *variant;
  }

  /// What to try after `refuser` has refused `launch`. `isForGuards` says that
  /// the check was an optimistic one.
  Variant &getNext(const Variant &refuser, Overlaps overlaps, bool isForGuards,
                   const KernelLaunch &launch);

  /// The variants that make every optimistic check but those which `launches`
  /// break. Each takes all the launches that the ones before it were made for.
  struct Tailored {
    std::vector<std::unique_ptr<Variant>> variants;
    std::vector<int64_t> launches;
  };

  nb::object specialization;
  /// How many blocks along x each that the grid counts stands for.
  int gridFactor = 1;
  std::vector<Capture> captures;
  std::map<Overlaps, std::array<std::unique_ptr<Variant>, 2>> variants;
  std::map<Overlaps, Tailored> tailored;
};

/// As `KernelCompileOptions::launchNumbers` has it.
static void appendNumbers(const KernelLaunch &launch,
                          std::vector<int64_t> &numbers) {
  numbers.insert(numbers.end(), launch.grid, launch.grid + 3);
  for (const KernelArgument &each :
       std::span(launch.arguments, launch.argumentCount)) {
    if (each.rank == KernelScalar) {
      numbers.push_back(int64_t(each.bits));
      continue;
    }
    numbers.insert(numbers.end(), each.extents, each.extents + each.rank);
    numbers.insert(numbers.end(), each.strides, each.strides + each.rank);
  }
}

Dispatcher::Variant &Dispatcher::Entry::getNext(const Variant &refuser,
                                                Overlaps overlaps,
                                                bool isForGuards,
                                                const KernelLaunch &launch) {
  constexpr size_t mostTailored = 3;
  auto &[made, launches] = tailored[overlaps];
  if (!made.empty() && &refuser == variants[overlaps][false].get())
    return *made.back();
  if (!isForGuards || variants[overlaps][true] || made.size() >= mostTailored)
    return get(overlaps, true);
  std::vector<int64_t> numbers = launches;
  appendNumbers(launch, numbers);
  nb::list listed;
  for (int64_t number : numbers)
    listed.append(number);
  made.push_back(std::make_unique<Variant>(
      specialization.attr("load")(overlaps, false, nb::tuple(listed))));
  launches = std::move(numbers);
  return *made.back();
}

struct Dispatcher::Call {
  Binding binding;
  Specializer specializer;

  Call(const Dispatcher &dispatcher, const Arguments &arguments,
       std::optional<Placement> placement = std::nullopt)
      : binding(dispatcher.signature.bind(arguments)),
        specializer(dispatcher.signature, binding, dispatcher.hooks,
                    dispatcher.usesShapes, placement) {}
};

/// The operands that overlap, where one of the two is written. Also refuses a
/// tensor that is written and must not be.
static Overlaps findOverlaps(const std::vector<Operand> &operands,
                             const SmallVector<Node> &nodes) {
  auto getBit = [&](const Operand &operand) {
    constexpr ptrdiff_t lastBit = 30;
    return Overlaps(1) << std::min(&operand - operands.data(), lastBit);
  };
  Overlaps overlaps = 0;
  for (const Operand &written : operands) {
    if (!written.isWritten)
      continue;
    const TensorView &first = nodes[written.node].tensor;
    if (first.whyUnwritable)
      refuseArgument(nodes[written.node].parameter->name, first.whyUnwritable);
    for (const Operand &other : operands) {
      const TensorView &second = nodes[other.node].tensor;
      bool isBuffer = other.form == Operand::Form::Span ||
                      other.form == Operand::Form::Shaped;
      if (isBuffer && &other != &written &&
          std::max(first.getStart(), second.getStart()) <
              std::min(first.getEnd(), second.getEnd()))
        overlaps |= getBit(written) | getBit(other);
    }
  }
  return overlaps;
}

static void bumpVersions(const std::vector<Operand> &operands,
                         const SmallVector<Node> &nodes) {
  for (const Operand &operand : operands)
    if (const Node &node = nodes[operand.node];
        operand.isWritten && node.tensor.pytorch)
      node.tensor.pytorch->bumpVersion(node.object);
}

static KernelArgument getArgument(const Operand &operand,
                                  const Specializer &specializer) {
  static constexpr int64_t unitStride = 1;
  const Node &node = specializer.nodes[operand.node];
  const TensorView &tensor = node.tensor;
  auto measure = [&](std::span<const int64_t> measures) -> KernelArgument {
    return {operand.isWide ? KernelI64 : KernelI32, KernelScalar,
            uint64_t(measures[operand.dimension]), nullptr, nullptr};
  };
  if (tensor.whyUnshaped && operand.form != Operand::Form::Span &&
      operand.form != Operand::Form::Offset)
    refuseArgument(node.parameter->name, tensor.whyUnshaped);
  switch (operand.form) {
  case Operand::Form::Span:
    return {node.dtype->element, 1, tensor.getStart(), &tensor.span,
            &unitStride};
  case Operand::Form::Offset:
    return {KernelI64, KernelScalar, uint64_t(tensor.lead), nullptr, nullptr};
  case Operand::Form::Shaped:
    return {node.dtype->element, tensor.rank, tensor.address,
            specializer.tensors.getExtents(tensor).data(),
            specializer.tensors.getStrides(tensor).data()};
  case Operand::Form::Extent:
    return measure(specializer.tensors.getExtents(tensor));
  case Operand::Form::Stride:
    return measure(specializer.tensors.getStrides(tensor));
  case Operand::Form::Scalar:
    break;
  }
  return {node.dtype->element, KernelScalar, node.bits, nullptr, nullptr};
}

/// For each operand, None or the fields of a
/// `kernelopt.checking.launches.Operand`.
static nb::list describeTensors(const std::vector<Operand> &operands,
                                const Specializer &specializer) {
  nb::list described;
  for (const Operand &operand : operands) {
    bool isSpan = operand.form == Operand::Form::Span;
    if (!isSpan && operand.form != Operand::Form::Shaped) {
      described.append(nb::none());
      continue;
    }
    const Node &node = specializer.nodes[operand.node];
    const TensorView &tensor = node.tensor;
    int64_t bytes = node.dtype->bits / 8;
    nb::list axes;
    if (isSpan && !tensor.isWidened && !tensor.needsStorage &&
        !node.parameter->isBoundedByStorage)
      for (int32_t axis = 0; axis < tensor.rank; ++axis)
        axes.append(
            nb::make_tuple(specializer.tensors.getStrides(tensor)[axis] * bytes,
                           specializer.tensors.getExtents(tensor)[axis]));
    described.append(nb::make_tuple(node.object, tensor.getStart(),
                                    tensor.getEnd(), bytes, axes));
  }
  return described;
}

static void warnOfRaces(const Function &function) {
  if (OwnedError warning{kernelTakeWarning(function.handle)})
    nb::module_::import_("kernelopt.runtime.devices")
        .attr("warn_of_race")(decode(warning->message));
}

static void readGrid(nb::handle grid, std::span<int64_t, 3> blocks) {
  auto refuse = [&] {
    PyErr_Clear();
    raiseLaunchError(std::string("a grid is one to three integers, not ") +
                     nb::repr(grid).c_str());
  };
  bool isSequence = PyTuple_Check(grid.ptr()) || PyList_Check(grid.ptr());
  nb::object axes = own(isSequence ? PySequence_Tuple(grid.ptr())
                                   : PyTuple_Pack(1, grid.ptr()));
  Py_ssize_t count = PyTuple_Size(axes.ptr());
  if (count < 1 || count > 3)
    refuse();
  for (Py_ssize_t axis = 0; axis < 3; ++axis) {
    blocks[axis] =
        axis < count ? PyLong_AsLongLong(PyTuple_GetItem(axes.ptr(), axis)) : 1;
    if (blocks[axis] == -1 && PyErr_Occurred())
      refuse();
  }
}

Dispatcher::Dispatcher(nb::str name, nb::handle parameters, bool usesShapes,
                       nb::object adapt, nb::object identify)
    : signature(std::move(name), parameters),
      hooks{std::move(adapt), std::move(identify)}, usesShapes(usesShapes) {}

int Dispatcher::traverse(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self))
    return 0;
  const Dispatcher &dispatcher = *nb::inst_ptr<Dispatcher>(self);
  Py_VISIT(dispatcher.hooks.adapt.ptr());
  Py_VISIT(dispatcher.hooks.identify.ptr());
  for (const Parameter &parameter : dispatcher.signature.parameters)
    Py_VISIT(parameter.defaultValue.ptr());
  for (const auto &[key, entry] : dispatcher.entries) {
    Py_VISIT(entry->specialization.ptr());
    for (const auto &[overlaps, variants] : entry->variants)
      for (const std::unique_ptr<Variant> &variant : variants)
        if (variant) {
          Py_VISIT(variant->owner.ptr());
          Py_VISIT(variant->kernel.ptr());
        }
    for (const auto &[overlaps, tailored] : entry->tailored)
      for (const std::unique_ptr<Variant> &variant : tailored.variants) {
        Py_VISIT(variant->owner.ptr());
        Py_VISIT(variant->kernel.ptr());
      }
  }
  return 0;
}

int Dispatcher::clear(PyObject *self) {
  if (nb::inst_ready(self))
    nb::inst_ptr<Dispatcher>(self)->forgetEntries();
  return 0;
}

const PyType_Slot Dispatcher::collectorSlots[] = {
    {Py_tp_traverse, reinterpret_cast<void *>(traverse)},
    {Py_tp_clear, reinterpret_cast<void *>(clear)},
    {}};

void Dispatcher::forgetEntries() {
  recent = nullptr;
  // An entry may run Python code as it goes, so the map is settled first.
  auto old = std::exchange(entries, {});
}

std::shared_ptr<Dispatcher::Entry> Dispatcher::findEntry(nb::handle owner,
                                                         Call &call) {
  if (std::string_view key = call.specializer.key.get();
      !recent || recent->first != key) {
    auto found = entries.find(key);
    recent = found == entries.end() ? nullptr : &*found;
  }
  if (recent)
    if (std::shared_ptr<Entry> entry = recent->second; !entry->isStale())
      return entry;

  nb::dict options;
  for (auto [keyword, value] : call.binding.options)
    options[keyword] = value;
  auto entry = std::make_shared<Entry>();
  entry->specialization = owner.attr("_specialize")(
      call.specializer.describe(), signature.name(call.binding), options,
      call.specializer.tensors.getDevice());
  if (entry->specialization.is_none()) {
    // A helper that came as an argument, or through a global, needs shapes.
    usesShapes = true;
    forgetEntries();
    return nullptr;
  }
  entry->gridFactor = nb::cast<int>(
      nb::getattr(entry->specialization, "grid_factor", nb::int_(1)));
  for (nb::handle each : entry->specialization.attr("captures"))
    entry->captures.push_back(
        {each, each[0], each[1], each[2], nb::cast<bool>(each[3])});
  // The old entry may run Python code as it goes, so the map is settled first.
  std::shared_ptr<Entry> old =
      std::exchange(entries[std::string(call.specializer.key.get())], entry);
  return entry;
}

/// It owns a reference, unless it is null.
static nb::handle launchObserver;

void Dispatcher::observeLaunches(nb::handle observer) {
  std::exchange(launchObserver,
                observer.is_none() ? nb::handle() : observer.inc_ref())
      .dec_ref();
}

template <typename Action>
nb::object Dispatcher::dispatch(nb::handle owner, nb::handle grid,
                                const Arguments &arguments,
                                std::optional<Placement> placement,
                                Purpose purpose, Action action) {
  Call call(*this, arguments, placement);
  std::shared_ptr<Entry> entry = findEntry(owner, call);
  if (!entry)
    return dispatch(owner, grid, arguments, placement, purpose, action);

  KernelLaunch launch = {};
  launch.stream = call.specializer.tensors.stream;
  if (PyCallable_Check(grid.ptr()))
    readGrid(grid(signature.name(call.binding)), launch.grid);
  else
    readGrid(grid, launch.grid);
  // A grid that is already too large is refused as it was given.
  if (std::in_range<int32_t>(launch.grid[0]))
    launch.grid[0] *= entry->gridFactor;

  Overlaps overlaps =
      findOverlaps(entry->get(false, false).operands, call.specializer.nodes);
  if (launchObserver && purpose != Purpose::Measure)
    nb::borrow(launchObserver)(entry->specialization);
  for (Variant *next = &entry->get(overlaps, false);;) {
    Variant &variant = *next;
    SmallVector<KernelArgument> values;
    for (const Operand &operand : variant.operands)
      values.push_back(getArgument(operand, call.specializer));
    launch.arguments = values.data();
    launch.argumentCount = values.size();
    Function *function = variant.function;
    nb::object prepared;
    if (!variant.prepareCheck.is_none()) {
      prepared = variant.prepareCheck(
          describeTensors(variant.operands, call.specializer),
          purpose == Purpose::Measure);
      function = nb::cast<Function *>(prepared[0]);
      launch.checks = reinterpret_cast<const KernelArgumentCheck *>(
          PyBytes_AsString(nb::object(prepared[1]).ptr()));
    }
    OwnedError error(callUnlocked(action, function, &launch,
                                  call.specializer.tensors.mustWait));
    // The stores before a fault stay made.
    bool isFault = error && error->kind == KernelErrorFault;
    if (purpose == Purpose::Launch && (!error || isFault))
      bumpVersions(variant.operands, call.specializer.nodes);
    // A GPU's fault is that of an earlier launch, and stops this one.
    bool isSimulated = function->device == kernelGetSimulator();
    if ((!error || (isFault && isSimulated)) && purpose != Purpose::Measure)
      variant.noteRun(launch);
    if (isSimulated && (!error || isFault))
      warnOfRaces(*function);
    if (!error)
      return variant.kernel;
    // Not only the requires that replace guards may be stricter than they need
    // be.
    bool isRefusal = error->kind == KernelErrorNeedsGuards ||
                     error->kind == KernelErrorLaunch;
    if (!isRefusal || !variant.isOptimistic ||
        next == entry->variants[overlaps][true].get())
      raise(*error);
    next = &entry->getNext(variant, overlaps,
                           error->kind == KernelErrorNeedsGuards, launch);
  }
}

static KernelError *start(const Function *function, const KernelLaunch *launch,
                          bool mustWait) {
  KernelError *error = kernelTakeFault(function->device, launch->stream);
  if (!error)
    error = kernelLaunch(function->handle, launch);
  return !error && mustWait ? kernelWait(function->device, launch->stream)
                            : error;
}

nb::object Dispatcher::launch(nb::handle owner, nb::handle grid,
                              const Arguments &arguments) {
  return dispatch(owner, grid, arguments, std::nullopt, Purpose::Launch, start);
}

nb::object Dispatcher::launchForTriton(nb::handle, nb::handle device,
                                       const Arguments &arguments) {
  enum { X, Y, Z, Stream, Owner, Packed, Metadata, Enter, Exit, Count };
  std::span given = arguments.positional;
  if (given.size() < Count || arguments.keywords)
    raiseLaunchError("a launcher takes the arguments that Triton's own does");
  Placement placement = {int(PyLong_AsLong(device.ptr())),
                         PyLong_AsVoidPtr(given[Stream])};
  if (PyErr_Occurred())
    throw nb::python_error();
  auto callHook = [&](PyObject *hook) {
    if (hook != Py_None)
      own(PyObject_CallFunctionObjArgs(hook, given[Metadata], nullptr));
  };
  callHook(given[Enter]);
  // Triton's kernels overwrite tensors that autograd has saved, on purpose.
  dispatch(given[Owner], own(PyTuple_Pack(3, given[X], given[Y], given[Z])),
           {given.subspan(Count), nullptr}, placement, Purpose::TritonLaunch,
           start);
  callHook(given[Exit]);
  return nb::none();
}

nb::object Dispatcher::measure(nb::handle owner, nb::handle grid,
                               const Arguments &arguments) {
  std::optional<double> seconds;
  dispatch(owner, grid, arguments, std::nullopt, Purpose::Measure,
           [&](const Function *function, const KernelLaunch *launch, bool) {
             if (int64_t bytes = 0; function->device == kernelGetSimulator())
               return kernelGetWorkspaceBytes(function->handle, launch, &bytes);
             return kernelMeasure(function->handle, launch, &seconds.emplace());
           });
  return seconds ? nb::cast(*seconds) : nb::none();
}

nb::object Dispatcher::specialize(nb::handle owner, nb::handle grid,
                                  const Arguments &arguments) {
  Call call(*this, arguments);
  std::shared_ptr<Entry> entry = findEntry(owner, call);
  return entry ? entry->specialization : specialize(owner, grid, arguments);
}
