//===- EntryPoint.h - What a compiled kernel is passed --------------------===//
//
// Lowering and the launch description must agree on the parameters and on the
// numbering of fault sites, so both read them from here.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_DIALECT_ENTRYPOINT_H
#define KERNEL_DIALECT_ENTRYPOINT_H

#include "kernel/Dialect/KernelOps.h"

namespace mlir::kernel {

/// One parameter of the PTX entry point.
struct Parameter {
  enum class Kind {
    /// A scalar argument. An `i1` is passed as a byte of 0 or 1, and a float
    /// narrower than 32 bits as an integer of its size.
    Scalar,
    /// The address of the first element of a `memref` argument.
    Address,
    /// A dynamic extent of a `memref` argument, as an i64.
    Extent,
    /// A dynamic stride, in elements, of a `memref` argument with a strided
    /// layout, as an i64.
    Stride,
    /// The address of a `kernel.workspace`.
    Workspace,
    /// A `sched.tensor_map` that the launcher builds, by value.
    TensorMap,
    /// The address of the workspace in which the blocks build one.
    MapStorage,
    /// The address of the `FaultRecord`.
    FaultRecord,
  };
  Kind kind;
  /// The argument, the workspace or the map; null for the fault record.
  Value value;
  unsigned dimension = 0;
};

/// The parameters in order: each argument's, then the workspaces, the tensor
/// maps, and the fault record if there is a fault site.
SmallVector<Parameter> getParameters(FuncOp kernel);

/// The `kernel.assert` and `kernel.guard` ops; a site's number is its position.
SmallVector<Operation *> getFaultSites(FuncOp kernel);

/// The name of the PTX entry point: the kernel's own, if PTX allows it.
std::string getEntryName(FuncOp kernel);

/// Byte offsets in the record, which starts as zeros, that the first thread to
/// fault fills in. It takes `state` from 0 to 1 atomically, writes the other
/// fields, and releases `state` as 2.
namespace fault_record {
constexpr int64_t state = 0;    // i32
constexpr int64_t site = 4;     // i32
constexpr int64_t block = 8;    // i32 x 3
constexpr int64_t element = 20; // i32: the row-major number in the tile
constexpr int64_t index = 24;   // i64: guards only
constexpr int64_t extent = 32;  // i64: guards only
constexpr int64_t cause = 40;   // i32: guards that have one
} // namespace fault_record

} // namespace mlir::kernel

#endif // KERNEL_DIALECT_ENTRYPOINT_H
