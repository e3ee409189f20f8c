//===- SiteTable.cpp - Numbers for the instructions that become hooks -----===//

#include "SiteTable.h"

#include "kernel/Input/Messages.h"

using namespace kernelopt;
using namespace kernelopt::sim;
using namespace mlir;

using SyncKind = SyncSite::Kind;

bool sim::isShared(Type type) {
  auto pointer = dyn_cast<LLVM::LLVMPointerType>(type);
  return pointer && (pointer.getAddressSpace() == ptx::sharedAddressSpace ||
                     pointer.getAddressSpace() == ptx::clusterAddressSpace);
}

SyncKind sim::getSyncKind(NVVM::ShflKind kind) {
  switch (kind) {
  case NVVM::ShflKind::bfly:
    return SyncKind::ShuffleButterfly;
  case NVVM::ShflKind::idx:
    return SyncKind::ShuffleIndex;
  case NVVM::ShflKind::up:
    return SyncKind::ShuffleUp;
  case NVVM::ShflKind::down:
    return SyncKind::ShuffleDown;
  }
  llvm_unreachable("unknown shuffle");
}

std::optional<SyncKind> sim::getSyncKind(NVVM::VoteSyncKind kind) {
  switch (kind) {
  case NVVM::VoteSyncKind::any:
    return SyncKind::Or;
  case NVVM::VoteSyncKind::all:
    return SyncKind::And;
  case NVVM::VoteSyncKind::ballot:
    return SyncKind::Ballot;
  default:
    return std::nullopt;
  }
}

std::optional<SyncKind> sim::getSyncKind(NVVM::ReduxKind kind) {
  switch (kind) {
  case NVVM::ReduxKind::ADD:
    return SyncKind::Add;
  case NVVM::ReduxKind::MIN:
    return SyncKind::Min;
  case NVVM::ReduxKind::MAX:
    return SyncKind::Max;
  case NVVM::ReduxKind::UMIN:
    return SyncKind::UMin;
  case NVVM::ReduxKind::UMAX:
    return SyncKind::UMax;
  case NVVM::ReduxKind::AND:
    return SyncKind::And;
  case NVVM::ReduxKind::OR:
    return SyncKind::Or;
  case NVVM::ReduxKind::XOR:
    return SyncKind::Xor;
  default:
    return std::nullopt;
  }
}

static uint32_t countBytes(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getNumElements() * vector.getElementTypeBitWidth() / 8;
  return type.getIntOrFloatBitWidth() / 8;
}

static ElementType getAtomicType(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    type = vector.getElementType();
  if (type.isInteger())
    return type.isInteger(32) ? ElementType::I32 : ElementType::I64;
  if (type.isF16() || type.isBF16())
    return type.isF16() ? ElementType::F16 : ElementType::BF16;
  return type.isF32() ? ElementType::F32 : ElementType::F64;
}

uint32_t SiteTable::getBuffer(uint32_t number, bool shared) {
  auto [entry, isNew] =
      buffers.try_emplace({number, shared}, sites.buffers.size());
  if (isNew)
    sites.buffers.push_back({"buffer " + std::to_string(number), shared});
  return entry->second;
}

template <typename Op>
uint32_t SiteTable::addAccess(Op op, Type type, AccessSite site) {
  site.shared = isShared(op.getAddress().getType());
  site.polls &= !site.shared;
  site.nonCoherent &= !site.shared;
  unsigned flags = static_cast<unsigned>(site.kind) << 3 | site.shared << 2 |
                   site.reads << 1 | site.polls;
  auto [entry, isNew] = accesses.try_emplace(
      {op.getLoc(), op->getPropertiesAsAttribute(), type, flags},
      sites.accesses.size());
  if (isNew) {
    site.bytes = countBytes(type);
    site.buffer =
        getBuffer(op.getBuffer(), isShared(op.getAddress().getType()));
    site.location = kernel::getSourceLocation(op.getLoc());
    sites.accesses.push_back(std::move(site));
  }
  return entry->second;
}

uint32_t SiteTable::add(ptx::LoadOp op) {
  return addAccess(op, op.getType(),
                   {.kind = AccessSite::Kind::Load,
                    .reads = true,
                    .polls = op.getIsVolatile(),
                    .nonCoherent = op.getReadOnly() && !op.getIsVolatile()});
}

uint32_t SiteTable::add(ptx::StoreOp op) {
  return addAccess(op, op.getValue().getType(),
                   {.kind = AccessSite::Kind::Store,
                    .interleave = op.getInterleave(),
                    .zeroFill = op.getZeroFill()});
}

uint32_t SiteTable::add(ptx::AtomicOp op) {
  bool used = !op.use_empty();
  auto orders = [&](kernel::Ordering ordering) {
    return op.getScope() != kernel::Scope::Block &&
           llvm::is_contained({ordering, kernel::Ordering::AcquireRelease},
                              op.getOrdering());
  };
  return addAccess(
      op, op.getType(),
      {.kind = AccessSite::Kind::Atomic,
       .interleave = op.getInterleave(),
       .reads = used || op.getKind() != kernel::AtomicKind::Exchange,
       .polls = used,
       .acquires = orders(kernel::Ordering::Acquire),
       .releases = orders(kernel::Ordering::Release),
       .atomic = op.getKind(),
       .type = getAtomicType(op.getType())});
}

uint32_t SiteTable::add(ptx::BeginBufferOp op) {
  uint32_t buffer =
      getBuffer(op.getBuffer(), isShared(op.getAddress().getType()));
  sites.buffers[buffer].label = op.getLabel();
  return buffer;
}

uint32_t SiteTable::add(SyncKind kind, Location location) {
  sites.syncs.push_back({kind, kernel::getSourceLocation(location)});
  return sites.syncs.size() - 1;
}

Result<Sites> SiteTable::take() {
  if (sites.accesses.size() >> Sites::accessBits)
    return makeError(ErrorKind::Input,
                     "the kernel has too many accesses to be simulated", {},
                     "limit");
  return std::move(sites);
}
