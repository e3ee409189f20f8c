//===- Tensors.h - Reading the tensors of one launch ----------------------===//

#ifndef PYTHON_NATIVE_TENSORS_H
#define PYTHON_NATIVE_TENSORS_H

#include "DLPack.h"
#include "PyTorch.h"

#include <boost/container/small_vector.hpp>

#include <optional>
#include <span>
#include <vector>

namespace kernelopt::python {

/// With room for what an ordinary launch has, which thus allocates nothing.
template <typename T, size_t count = 32>
using SmallVector = boost::container::small_vector<T, count>;

/// An element type as Python has it: with a sign.
struct DType {
  /// NumPy's name for it.
  std::string_view name;
  dlpack::TypeCode code;
  uint8_t bits;
  KernelElementType element;

  static const DType *find(std::string_view name);
  static const DType *find(dlpack::TypeCode code, unsigned bits);
};

struct TensorView {
  const DType *dtype = nullptr;
  uint64_t address = 0;
  int32_t rank = 0;
  /// Where its extents, and then its strides, begin in `Tensors::measures`.
  size_t firstMeasure = 0;
  /// The number of elements that a flat pointer may reach, and how many of
  /// those come before `address`. Unless `isWidened`, they are those from the
  /// tensor's first to its last.
  int64_t span = 0, lead = 0;
  bool isWidened = false;
  /// Whether a stride is zero or negative, so that its span says little about
  /// what a kernel is meant to reach.
  bool needsStorage = false;
  /// Why a kernel may not write it, or use its extents and strides, as the end
  /// of an error; else null.
  const char *whyUnwritable = nullptr, *whyUnshaped = nullptr;
  /// Null for a tensor of another framework.
  const PyTorch *pytorch = nullptr;

  uint64_t getStart() const { return address - lead * (dtype->bits / 8); }
  uint64_t getEnd() const { return getStart() + span * (dtype->bits / 8); }

  /// Lets a flat pointer reach the whole storage of `object`, where its
  /// framework tells what that is.
  void widenToStorage(nb::handle object, nb::handle name);
};

/// A device and a stream that the caller of a launch has chosen.
struct Placement {
  int device;
  KernelStream stream;
};

/// The tensors of a launch are on one device, and the first gives the stream.
class Tensors {
public:
  static constexpr int simulator = -1;

  /// With a placement, only tensors on the CPU take the launch elsewhere: to
  /// the simulator.
  explicit Tensors(std::optional<Placement> placement)
      : stream(placement ? placement->stream : nullptr), placement(placement),
        hasStream(placement) {}

  /// Reads a tensor whose class has DLPack's exchange API, which takes no
  /// Python code. It declines one whose framework is on another stream than the
  /// launch, since only an export can order the two. `name` is for errors.
  /// With `pointee`, the memory is taken to hold that type, whatever it does.
  std::optional<TensorView> readDirectly(nb::handle object, nb::handle name,
                                         const DType *pointee);
  /// Reads a `kernelopt.runtime.arguments.Export` of `object`.
  TensorView readExport(nb::handle object, nb::handle exported, nb::handle name,
                        const DType *pointee);
  /// The launch's stream as a number, or None until a tensor has given it.
  nb::object describeStream() const;

  std::span<const int64_t> getExtents(const TensorView &view) const {
    return {measures.data() + view.firstMeasure, size_t(view.rank)};
  }
  std::span<const int64_t> getStrides(const TensorView &view) const {
    return {measures.data() + view.firstMeasure + view.rank, size_t(view.rank)};
  }

  /// A GPU's ordinal, or `simulator`.
  int getDevice() const {
    return device.value_or(placement ? placement->device : simulator);
  }

  KernelStream stream;
  /// A framework that is on another stream, or does not tell its own, cannot
  /// wait for ours.
  bool mustWait = false;

private:
  TensorView read(const dlpack::Tensor &tensor, const DType *dtype,
                  nb::handle name);
  /// Adds what DLPack does not say. `pytorch` may be null.
  void noteFramework(TensorView &view, const PyTorch *pytorch,
                     nb::handle object, nb::handle name) const;
  /// Reads a `kernelopt.runtime.arguments.Pointer`.
  TensorView readPointer(nb::handle pointer, const DType *dtype,
                         nb::handle name);
  /// Reads a `kernelopt.runtime.arguments.Layout`, of a tensor with no data.
  TensorView readStandIn(nb::handle layout, const DType *dtype,
                         nb::handle name);
  /// Notes the device of a tensor, and refuses a second one.
  void locate(dlpack::DeviceType type, int32_t ordinal, bool isEmpty,
              nb::handle name);
  /// Notes the stream, or None, on which an exported tensor's framework is.
  void follow(nb::handle itsStream);
  /// Whether the framework's current stream is the launch's, which it becomes
  /// if the launch has none yet.
  bool sharesStream(const dlpack::ExchangeAPI &api, int32_t ordinal);

  std::optional<Placement> placement;
  std::optional<int> device;
  nb::handle firstName;
  bool hasStream;
  /// A framework that is known to be on `stream`.
  const dlpack::ExchangeAPI *onStream = nullptr;
  SmallVector<int64_t, 128> measures;
  /// Each keeps its tensor alive.
  std::vector<nb::object> exports;
};

/// Raises a `LaunchError` that reads "argument 'name' `why`".
[[noreturn]] void refuseArgument(nb::handle name, const std::string &why);

} // namespace kernelopt::python

#endif // PYTHON_NATIVE_TENSORS_H
