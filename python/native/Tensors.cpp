//===- Tensors.cpp - Reading the tensors of one launch --------------------===//

#include "Tensors.h"

#include <algorithm>
#include <bit>

using namespace kernelopt;
using namespace kernelopt::python;

/// The commonest come first.
static constexpr DType dtypes[] = {
    {"float32", dlpack::Float, 32, KernelF32},
    {"int32", dlpack::Int, 32, KernelI32},
    {"bfloat16", dlpack::BFloat, 16, KernelBF16},
    {"float16", dlpack::Float, 16, KernelF16},
    {"int64", dlpack::Int, 64, KernelI64},
    {"bool", dlpack::Bool, 8, KernelI1},
    {"int8", dlpack::Int, 8, KernelI8},
    {"int16", dlpack::Int, 16, KernelI16},
    {"uint8", dlpack::UInt, 8, KernelI8},
    {"uint16", dlpack::UInt, 16, KernelI16},
    {"uint32", dlpack::UInt, 32, KernelI32},
    {"uint64", dlpack::UInt, 64, KernelI64},
    {"float64", dlpack::Float, 64, KernelF64},
    {"float8_e4m3fn", dlpack::Float8E4M3FN, 8, KernelF8E4M3FN},
    {"float8_e5m2", dlpack::Float8E5M2, 8, KernelF8E5M2},
};

const DType *DType::find(std::string_view name) {
  const DType *found = std::ranges::find(dtypes, name, &DType::name);
  return found == std::end(dtypes) ? nullptr : found;
}

const DType *DType::find(dlpack::TypeCode code, unsigned bits) {
  for (const DType &dtype : dtypes)
    if (dtype.code == code && dtype.bits == bits)
      return &dtype;
  return nullptr;
}

void python::refuseArgument(nb::handle name, const std::string &why) {
  raiseLaunchError(std::string("argument '") + nb::str(name).c_str() + "' " +
                   why);
}

static const dlpack::ExchangeAPI *lookUpExchangeAPI(nb::handle type) {
  constexpr const char *capsuleName = "dlpack_exchange_api";
  nb::object capsule =
      nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (!PyCapsule_IsValid(capsule.ptr(), capsuleName))
    return nullptr;
  const auto *api = static_cast<const dlpack::ExchangeAPI *>(
      PyCapsule_GetPointer(capsule.ptr(), capsuleName));
  while (api && api->version.major != 1)
    api = api->older;
  return api && api->view ? api : nullptr;
}

namespace {
/// How to read the tensors of one class. Either member may be null.
struct Framework {
  const dlpack::ExchangeAPI *api;
  const PyTorch *pytorch;
};
} // namespace

static Framework getFramework(nb::handle type) {
  // A class that is remembered is kept alive, so that its address stays its
  // own.
  constexpr size_t most = 32;
  static std::vector<std::pair<nb::handle, Framework>> known;
  for (auto [each, framework] : known)
    if (each.is(type))
      return framework;
  Framework framework = {lookUpExchangeAPI(type), PyTorch::find(type)};
  if (known.size() < most)
    known.emplace_back(type.inc_ref(), framework);
  return framework;
}

static const DType *findDType(const dlpack::Tensor &tensor) {
  return tensor.lanes == 1 ? DType::find(tensor.code, tensor.bits) : nullptr;
}

/// PyTorch's exports do not tell pinned memory from the rest of the CPU's.
static dlpack::Tensor markPinned(dlpack::Tensor tensor, const PyTorch *pytorch,
                                 nb::handle object) {
  if (pytorch && tensor.deviceType == dlpack::Cpu && pytorch->isPinned(object))
    tensor.deviceType = dlpack::CudaHost;
  return tensor;
}

/// Refuses a tensor whose values are not those in its memory. PyTorch's lazy
/// conjugates are complex, and so refused for their type.
static void refuseLazy(const TensorView &view, nb::handle object,
                       nb::handle name) {
  if (view.address == 0 && view.span != 0)
    refuseArgument(name, "has no memory of its own; pass a copy");
  if (view.pytorch && view.pytorch->isNegated(object))
    refuseArgument(name, "is negated lazily; pass its .resolve_neg()");
}

static std::string describeDevice(int device) {
  return device == Tensors::simulator ? "the CPU"
                                      : "GPU " + std::to_string(device);
}

/// Bounds the view by the whole elements between two addresses.
static void setBounds(TensorView &view, uint64_t start, uint64_t end,
                      nb::handle name) {
  if (view.address < start || view.address > end)
    refuseArgument(name, "points outside its storage");
  int shift = std::countr_zero(view.dtype->bits / 8U);
  view.lead = int64_t((view.address - start) >> shift);
  view.span = view.lead + int64_t((end - view.address) >> shift);
}

void TensorView::widenToStorage(nb::handle object, nb::handle name) {
  if (isWidened || span == 0)
    return;
  static const nb::handle findStorage =
      nb::getattr(nb::module_::import_("kernelopt.runtime.arguments"),
                  "find_storage")
          .release();
  nb::object storage = findStorage(object);
  if (storage.is_none())
    return;
  int64_t own = span;
  setBounds(*this, nb::cast<uint64_t>(storage[0]),
            nb::cast<uint64_t>(storage[1]), name);
  isWidened = span != own || lead > 0;
}

void Tensors::locate(dlpack::DeviceType type, int32_t ordinal, bool isEmpty,
                     nb::handle name) {
  // Both the CPU and the GPUs can reach pinned memory. Triton's callers pass
  // empty tensors of any device for pointers that go unused.
  if (type == dlpack::CudaHost || (placement && isEmpty))
    return;
  bool isOnGpu = type == dlpack::Cuda || type == dlpack::CudaManaged;
  if (!isOnGpu && type != dlpack::Cpu)
    refuseArgument(name, "is neither on an NVIDIA GPU nor on the CPU");
  int place = isOnGpu ? ordinal : simulator;
  if (placement && isOnGpu && place != placement->device)
    refuseArgument(name, "is on " + describeDevice(place) +
                             ", but the current device is " +
                             describeDevice(placement->device));
  if (device && *device != place)
    refuseArgument(name, "is on " + describeDevice(place) + ", but '" +
                             nb::str(firstName).c_str() + "' is on " +
                             describeDevice(*device));
  if (!std::exchange(device, place))
    firstName = name;
}

TensorView Tensors::read(const dlpack::Tensor &tensor, const DType *dtype,
                         nb::handle name) {
  int64_t bytes = tensor.bits * tensor.lanes / 8;
  if (!dtype || bytes == 0)
    refuseArgument(name, "has an element type that kernels do not take");
  TensorView view = {
      dtype, reinterpret_cast<uintptr_t>(tensor.data) + tensor.byteOffset,
      tensor.rank, measures.size()};
  std::span shape(tensor.shape, tensor.rank);
  bool isEmpty = false;
  for (int64_t extent : shape) {
    measures.push_back(extent);
    isEmpty |= extent == 0;
  }
  locate(tensor.deviceType, tensor.deviceId, isEmpty, name);

  measures.resize(measures.size() + shape.size(),
                  boost::container::default_init);
  int64_t *strides = measures.data() + view.firstMeasure + shape.size();
  uint64_t rowMajor = 1, start = view.address, end = start + bytes;
  for (size_t dimension = shape.size(); dimension-- > 0;) {
    int64_t stride =
                tensor.strides ? tensor.strides[dimension] : int64_t(rowMajor),
            reach = 0;
    rowMajor *= shape[dimension];
    strides[dimension] = std::max<int64_t>(stride, 0);
    if (isEmpty)
      continue;
    view.needsStorage |= stride <= 0 && shape[dimension] > 1;
    uint64_t &bound = stride < 0 ? start : end;
    if (__builtin_mul_overflow(shape[dimension] - 1, stride, &reach) ||
        __builtin_mul_overflow(reach, bytes, &reach) ||
        __builtin_add_overflow(bound, reach, &bound))
      refuseArgument(name, "does not fit in memory");
  }
  if (start != view.address)
    view.whyUnshaped = "has a negative stride, and the kernel uses its shape; "
                       "pass a copy";
  if (!isEmpty)
    setBounds(view, start, end, name);
  return view;
}

void Tensors::noteFramework(TensorView &view, const PyTorch *pytorch,
                            nb::handle object, nb::handle name) const {
  view.pytorch = pytorch;
  refuseLazy(view, object, name);
  // NumPy gives any new axis a stride of zero; PyTorch only one that was
  // expanded or restrided, which may happen to have one element.
  if (pytorch)
    view.needsStorage |= std::ranges::count(getStrides(view), 0) > 0;
}

TensorView Tensors::readPointer(nb::handle pointer, const DType *dtype,
                                nb::handle name) {
  if (!dtype)
    refuseArgument(name, "has an element type that kernels do not take");
  TensorView view = {dtype, nb::cast<uint64_t>(pointer[0]), 1, measures.size()};
  view.isWidened = true;
  view.whyUnshaped = "is only a pointer, and the kernel uses its shape";
  // PyTorch's address for any empty tensor.
  if (view.address != 0)
    setBounds(view, nb::cast<uint64_t>(pointer[1]),
              nb::cast<uint64_t>(pointer[2]), name);
  measures.insert(measures.end(), {view.span - view.lead, 1});
  locate(dlpack::DeviceType(nb::cast<int32_t>(pointer[3])),
         nb::cast<int32_t>(pointer[4]), view.span == 0, name);
  return view;
}

TensorView Tensors::readStandIn(nb::handle layout, const DType *dtype,
                                nb::handle name) {
  std::vector<int64_t> extents, strides;
  for (nb::handle pair : layout[0]) {
    extents.push_back(nb::cast<int64_t>(pair[0]));
    strides.push_back(nb::cast<int64_t>(pair[1]));
  }
  // Pinned memory belongs to no device.
  bool isOnGpu = !layout[2].is_none();
  return read({nullptr,
               isOnGpu ? dlpack::Cuda : dlpack::CudaHost,
               isOnGpu ? nb::cast<int32_t>(layout[2]) : 0,
               int32_t(extents.size()),
               {},
               dtype ? dtype->bits : uint8_t(8),
               1,
               extents.data(),
               strides.data(),
               nb::cast<uint64_t>(layout[1])},
              dtype, name);
}

void Tensors::follow(nb::handle itsStream) {
  if (placement || getDevice() == simulator)
    return;
  KernelStream current =
      itsStream.is_none() ? nullptr : PyLong_AsVoidPtr(itsStream.ptr());
  if (!std::exchange(hasStream, true))
    stream = current;
  mustWait |= itsStream.is_none() || current != stream;
}

bool Tensors::sharesStream(const dlpack::ExchangeAPI &api, int32_t ordinal) {
  if (placement || onStream == &api)
    return true;
  KernelStream current = nullptr;
  if (api.getCurrentStream(dlpack::Cuda, ordinal, &current) != 0)
    throw nb::python_error();
  if (std::exchange(hasStream, true) && current != stream)
    return false;
  stream = current;
  onStream = &api;
  return true;
}

nb::object Tensors::describeStream() const {
  return hasStream ? own(PyLong_FromVoidPtr(stream)) : nb::none();
}

std::optional<TensorView> Tensors::readDirectly(nb::handle object,
                                                nb::handle name,
                                                const DType *pointee) {
  auto [api, pytorch] = getFramework(object.type());
  if (!api)
    return std::nullopt;
  dlpack::Tensor tensor = {};
  if (api->view(object.ptr(), &tensor) != 0) {
    std::string why = nb::str(nb::python_error().value()).c_str();
    refuseArgument(name, "cannot be read: " + why.substr(0, why.find('\n')));
  }
  TensorView view = read(markPinned(tensor, pytorch, object),
                         pointee ? pointee : findDType(tensor), name);
  noteFramework(view, pytorch, object, name);
  if (tensor.deviceType == dlpack::Cuda && !sharesStream(*api, tensor.deviceId))
    return std::nullopt;
  return view;
}

TensorView Tensors::readExport(nb::handle object, nb::handle exported,
                               nb::handle name, const DType *pointee) {
  exports.push_back(nb::borrow(exported));
  nb::object capsule = exported[0], dtypeName = exported[1],
             itsStream = exported[2], pointer = exported[4];
  const DType *dtype = pointee || dtypeName.is_none()
                           ? pointee
                           : DType::find(nb::str(dtypeName).c_str());
  if (!pointer.is_none()) {
    TensorView view = readPointer(pointer, dtype, name);
    if (!itsStream.is_none())
      follow(itsStream);
    return view;
  }
  if (capsule.is_none())
    return readStandIn(exported[5], dtype, name);

  // The capsule is left unconsumed, so it deletes the tensor when it goes.
  const dlpack::Tensor *tensor = nullptr;
  uint64_t flags = 0;
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned")) {
    const auto *versioned = static_cast<dlpack::VersionedTensor *>(
        PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
    tensor = versioned->version.major == 1 ? &versioned->tensor : nullptr;
    flags = tensor ? versioned->flags : 0;
  } else if (PyCapsule_IsValid(capsule.ptr(), "dltensor")) {
    tensor = static_cast<dlpack::Tensor *>(
        PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  }
  if (!tensor)
    refuseArgument(name, "gave no DLPack capsule of version 1");
  const PyTorch *pytorch = getFramework(object.type()).pytorch;
  dlpack::Tensor marked = markPinned(*tensor, pytorch, object);
  TensorView view = read(
      marked, dtype || !dtypeName.is_none() ? dtype : findDType(marked), name);
  noteFramework(view, pytorch, object, name);
  if (nb::cast<bool>(exported[3]))
    view.whyUnwritable =
        "is a JAX array, which is immutable, and the kernel writes it";
  else if (flags & dlpack::VersionedTensor::readOnly)
    view.whyUnwritable = "is read-only, and the kernel writes it";
  else if (flags & dlpack::VersionedTensor::isCopied)
    view.whyUnwritable = "can be exported only as a copy, so the kernel's "
                         "writes to it would be lost";
  if (marked.deviceType != dlpack::CudaHost)
    follow(itsStream);
  return view;
}
