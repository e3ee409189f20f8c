//===- MatrixSites.cpp - The sites of the matrix instructions -------------===//

#include "SiteTable.h"
#include "kernel/Input/Messages.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace kernelopt;
using namespace kernelopt::sim;

using Kind = MatrixSite::Kind;

static ElementType getOperandType(Type type) {
  return TypeSwitch<Type, ElementType>(type)
      .Case([](Float16Type) { return ElementType::F16; })
      .Case([](BFloat16Type) { return ElementType::BF16; })
      .Case([](Float32Type) { return ElementType::F32; })
      .Case([](Float8E4M3FNType) { return ElementType::F8E4M3FN; })
      .Case([](Float8E5M2Type) { return ElementType::F8E5M2; })
      .Default(ElementType::I8);
}

bool sim::isMatrixInstruction(Operation *op) {
  return isa<ptx::LoadMatricesOp, ptx::StoreMatricesOp, ptx::MmaOp,
             ptx::WgmmaOp, ptx::WgmmaWaitOp, NVVM::WgmmaFenceAlignedOp,
             NVVM::WgmmaGroupSyncAlignedOp>(op);
}

uint32_t SiteTable::addMatrixInstruction(Operation *op) {
  MatrixSite site;
  site.count = op->getNumResults();
  site.location = kernel::getSourceLocation(op->getLoc());
  site.sync = add(SyncSite::Kind::Or, op->getLoc());
  auto addAccess = [&](uint32_t buffer, uint32_t bytes) -> uint32_t {
    bool reads = site.kind != Kind::Store;
    sites.accesses.push_back(
        {.kind = reads ? AccessSite::Kind::Load : AccessSite::Kind::Store,
         .shared = true,
         .bytes = bytes,
         .buffer = getBuffer(buffer, /*shared=*/true),
         .reads = reads,
         .byProxy = site.kind == Kind::Start,
         .location = site.location});
    return sites.accesses.size() - 1;
  };
  auto move = [&](Kind kind, auto matrices) {
    site.kind = kind;
    site.count = matrices.getFragment().size();
    site.transposeA = matrices.getTransposed();
    site.accesses = {addAccess(matrices.getBuffer(), site.transposeA ? 2 : 4),
                     addAccess(matrices.getBuffer(), widestAccess)};
  };
  auto multiply = [&](Kind kind, auto matmul) {
    site.kind = kind;
    site.aType = getOperandType(matmul.getAType());
    site.bType = getOperandType(matmul.getBType());
  };

  TypeSwitch<Operation *>(op)
      .Case([&](ptx::LoadMatricesOp load) { move(Kind::Load, load); })
      .Case([&](ptx::StoreMatricesOp store) { move(Kind::Store, store); })
      .Case([&](ptx::MmaOp matmul) { multiply(Kind::Multiply, matmul); })
      .Case([&](ptx::WgmmaOp matmul) {
        multiply(Kind::Start, matmul);
        site.describesA = matmul.getA().size() == 1;
        site.transposeA = matmul.getTransposeA();
        site.transposeB = matmul.getTransposeB();
        if (site.describesA)
          site.accesses[0] = addAccess(matmul.getABuffer(), widestAccess);
        site.accesses[1] = addAccess(matmul.getBBuffer(), widestAccess);
      })
      .Case([&](ptx::WgmmaWaitOp wait) {
        site.kind = Kind::Wait;
        site.pending = wait.getPending();
      })
      .Case([&](NVVM::WgmmaFenceAlignedOp) { site.kind = Kind::Fence; })
      .Default([&](Operation *) { site.kind = Kind::Commit; });
  sites.matrices.push_back(std::move(site));
  return sites.matrices.size() - 1;
}
