//===- DLPack.h - The parts of DLPack 1.2 that reading a tensor needs -----===//

#ifndef PYTHON_NATIVE_DLPACK_H
#define PYTHON_NATIVE_DLPACK_H

#include <cstdint>

namespace kernelopt::dlpack {

enum DeviceType : int32_t { Cpu = 1, Cuda = 2, CudaHost = 3, CudaManaged = 13 };
enum TypeCode : uint8_t {
  Int = 0,
  UInt = 1,
  Float = 2,
  BFloat = 4,
  Bool = 6,
  Float8E4M3FN = 10,
  Float8E5M2 = 12
};

struct Version {
  uint32_t major, minor;
};

struct Tensor {
  void *data;
  DeviceType deviceType = Cpu;
  int32_t deviceId;
  int32_t rank;
  TypeCode code;
  uint8_t bits;
  uint16_t lanes;
  /// `strides` is null for a row-major tensor of an old producer.
  int64_t *shape, *strides;
  uint64_t byteOffset;
};

/// In a capsule named "dltensor_versioned". One named "dltensor" begins with
/// the tensor.
struct VersionedTensor {
  static constexpr uint64_t readOnly = 1, isCopied = 2;

  Version version;
  void *context;
  void (*deleter)(VersionedTensor *);
  uint64_t flags;
  Tensor tensor;
};

/// In a capsule named "dlpack_exchange_api", which is an attribute of the
/// tensor's class. Its functions return 0, or set a Python error.
struct ExchangeAPI {
  Version version;
  const ExchangeAPI *older;
  void *allocate, *exportOwned, *importOwned;
  /// May be null. The result is valid until Python code runs.
  int (*view)(void *object, Tensor *tensor);
  int (*getCurrentStream)(DeviceType type, int32_t id, void **stream);
};

} // namespace kernelopt::dlpack

#endif // PYTHON_NATIVE_DLPACK_H
