//===- Tensors.cpp - Reading the tensors of one launch --------------------===//

#include "Tensors.h"

#include <algorithm>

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

TensorView Tensors::read(const dlpack::Tensor &tensor, const DType *dtype,
                         nb::handle name) {
  if (!dtype || tensor.lanes != 1)
    refuseArgument(name, "has an element type that kernels do not take");
  bool isOnGpu = tensor.deviceType == dlpack::Cuda ||
                 tensor.deviceType == dlpack::CudaManaged;
  if (!isOnGpu && tensor.deviceType != dlpack::Cpu &&
      tensor.deviceType != dlpack::CudaHost)
    refuseArgument(name, "is neither on an NVIDIA GPU nor on the CPU");
  // Both the CPU and the GPUs can reach pinned memory.
  if (int place = isOnGpu ? tensor.deviceId : simulator;
      tensor.deviceType != dlpack::CudaHost) {
    if (device && *device != place)
      refuseArgument(name, "is on " + describeDevice(place) + ", but '" +
                               nb::str(firstName).c_str() + "' is on " +
                               describeDevice(*device));
    if (!std::exchange(device, place))
      firstName = name;
  }

  TensorView view = {
      dtype, reinterpret_cast<uintptr_t>(tensor.data) + tensor.byteOffset,
      tensor.rank, measures.size(), 1};
  std::span shape(tensor.shape, tensor.rank);
  bool isEmpty = false;
  for (int64_t extent : shape) {
    measures.push_back(extent);
    isEmpty |= extent == 0;
  }
  measures.resize(measures.size() + shape.size(),
                  boost::container::default_init);
  int64_t *strides = measures.data() + view.firstMeasure + shape.size();
  uint64_t rowMajor = 1;
  for (size_t dimension = shape.size(); dimension-- > 0;) {
    int64_t stride =
                tensor.strides ? tensor.strides[dimension] : int64_t(rowMajor),
            reach = 0;
    rowMajor *= shape[dimension];
    if (stride < 0 && shape[dimension] > 1 && !isEmpty)
      refuseArgument(name, "has a negative stride in dimension " +
                               std::to_string(dimension) + "; pass a copy");
    strides[dimension] = std::max<int64_t>(stride, 0);
    if (__builtin_mul_overflow(shape[dimension] - 1, strides[dimension],
                               &reach) ||
        __builtin_add_overflow(view.span, reach, &view.span))
      refuseArgument(name, "does not fit in memory");
  }
  if (isEmpty)
    view.span = 0;
  return view;
}

bool Tensors::sharesStream(const dlpack::ExchangeAPI &api, int32_t ordinal) {
  if (onStream == &api)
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
                                                nb::handle name) {
  auto [api, pytorch] = getFramework(object.type());
  if (!api)
    return std::nullopt;
  dlpack::Tensor tensor = {};
  if (api->view(object.ptr(), &tensor) != 0) {
    std::string why = nb::str(nb::python_error().value()).c_str();
    refuseArgument(name, "cannot be read: " + why.substr(0, why.find('\n')));
  }
  TensorView view = read(tensor, DType::find(tensor.code, tensor.bits), name);
  view.pytorch = pytorch;
  refuseLazy(view, object, name);
  if (tensor.deviceType == dlpack::Cuda && !sharesStream(*api, tensor.deviceId))
    return std::nullopt;
  return view;
}

TensorView Tensors::readExport(nb::handle object, nb::handle exported,
                               nb::handle name) {
  exports.push_back(nb::borrow(exported));
  nb::object capsule = exported[0], dtypeName = exported[1],
             itsStream = exported[2];
  const DType *dtype =
      dtypeName.is_none() ? nullptr : DType::find(nb::str(dtypeName).c_str());
  if (capsule.is_none()) {
    // Only a type, for a compile: an empty vector on no device.
    int64_t extent = 0;
    return read(
        {nullptr, dlpack::CudaHost, 0, 1, {}, 0, 1, &extent, nullptr, 0}, dtype,
        name);
  }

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
  TensorView view = read(
      *tensor,
      dtypeName.is_none() ? DType::find(tensor->code, tensor->bits) : dtype,
      name);
  view.pytorch = getFramework(object.type()).pytorch;
  refuseLazy(view, object, name);
  if (nb::cast<bool>(exported[3]))
    view.whyUnwritable =
        "is a JAX array, which is immutable, and the kernel writes it";
  else if (flags & dlpack::VersionedTensor::readOnly)
    view.whyUnwritable = "is read-only, and the kernel writes it";
  else if (flags & dlpack::VersionedTensor::isCopied)
    view.whyUnwritable = "can be exported only as a copy, so the kernel's "
                         "writes to it would be lost";
  if (getDevice() == simulator || tensor->deviceType == dlpack::CudaHost)
    return view;
  KernelStream current =
      itsStream.is_none() ? nullptr : PyLong_AsVoidPtr(itsStream.ptr());
  if (!std::exchange(hasStream, true))
    stream = current;
  mustWait |= itsStream.is_none() || current != stream;
  return view;
}
