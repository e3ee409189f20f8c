//===- SiteTable.h - Numbers for the instructions that become hooks -------===//

#ifndef KERNEL_SIMULATOR_SITETABLE_H
#define KERNEL_SIMULATOR_SITETABLE_H

#include "Hooks.h"
#include "kernel/Dialect/PTX.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace kernelopt::sim {

bool isShared(mlir::Type type);
bool isMatrixInstruction(mlir::Operation *op);
bool isCopyInstruction(mlir::Operation *op);

SyncSite::Kind getSyncKind(mlir::NVVM::ShflKind kind);
/// These two give nothing for an instruction that lowering never makes.
std::optional<SyncSite::Kind> getSyncKind(mlir::NVVM::VoteSyncKind kind);
std::optional<SyncSite::Kind> getSyncKind(mlir::NVVM::ReduxKind kind);

/// Each `add` gives the number that the hook takes.
class SiteTable {
public:
  uint32_t add(mlir::ptx::LoadOp op);
  uint32_t add(mlir::ptx::StoreOp op);
  uint32_t add(mlir::ptx::AtomicOp op);
  uint32_t add(mlir::ptx::BeginBufferOp op);
  uint32_t add(SyncSite::Kind kind, mlir::Location location);
  uint32_t addMatrixInstruction(mlir::Operation *op);
  uint32_t addCopyInstruction(mlir::Operation *op);

  Result<Sites> take();

private:
  uint32_t getBuffer(uint32_t number, bool shared);
  /// Fills in what all accesses have. The instructions of one tile are alike,
  /// and share a site.
  template <typename Op>
  uint32_t addAccess(Op op, mlir::Type type, AccessSite site);

  Sites sites;
  llvm::DenseMap<std::pair<uint64_t, unsigned>, uint32_t> buffers;
  /// By location, attributes, type, and the site's kind and flags.
  llvm::DenseMap<
      std::tuple<mlir::Location, mlir::Attribute, mlir::Type, unsigned>,
      uint32_t>
      accesses;
};

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_SITETABLE_H
