//===- EntryPoint.cpp - What a compiled kernel is passed ------------------===//

#include "kernel/Dialect/EntryPoint.h"

#include "kernel/Dialect/Buffers.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::kernel;

SmallVector<Parameter> mlir::kernel::getParameters(FuncOp kernel) {
  using Kind = Parameter::Kind;
  SmallVector<Parameter> parameters;
  for (Value argument : kernel.getArguments()) {
    auto buffer = dyn_cast<MemRefType>(argument.getType());
    parameters.push_back({buffer ? Kind::Address : Kind::Scalar, argument});
    if (!buffer)
      continue;
    auto addDynamic = [&](Kind kind, ArrayRef<int64_t> measures) {
      for (auto [dimension, measure] : llvm::enumerate(measures))
        if (ShapedType::isDynamic(measure))
          parameters.push_back({kind, argument, unsigned(dimension)});
    };
    addDynamic(Kind::Extent, buffer.getShape());
    if (!isRowMajor(buffer))
      addDynamic(Kind::Stride, getBufferStrides(buffer));
  }
  for (WorkspaceOp workspace : kernel.getOps<WorkspaceOp>())
    parameters.push_back({Kind::Workspace, workspace});
  kernel.walk([&](TensorMapOp map) {
    parameters.push_back(
        {map.getOnDevice() ? Kind::MapStorage : Kind::TensorMap, map});
  });
  if (!getFaultSites(kernel).empty())
    parameters.push_back({Kind::FaultRecord, Value()});
  return parameters;
}

SmallVector<Operation *> mlir::kernel::getFaultSites(FuncOp kernel) {
  SmallVector<Operation *> sites;
  kernel.walk([&](Operation *op) {
    if (isa<AssertOp, GuardOp>(op))
      sites.push_back(op);
  });
  return sites;
}

std::string mlir::kernel::getEntryName(FuncOp kernel) {
  StringRef name = kernel.getName();
  auto isPlain = [](char c) { return llvm::isAlnum(c) || c == '_'; };
  // The compiler's own symbols, those of libdevice and PTX's are taken.
  if (!name.empty() && llvm::isAlpha(name.front()) &&
      llvm::all_of(name, isPlain) && !name.starts_with("kernel_") &&
      !llvm::is_contained({"vprintf", "WARP_SZ"}, name))
    return name.str();
  std::string escaped = "kernel_entry_";
  for (char c : name)
    escaped += llvm::isAlnum(c) ? std::string(1, c)
                                : "_" + llvm::toHex(StringRef(&c, 1));
  return escaped;
}
