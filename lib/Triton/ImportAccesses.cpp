//===- ImportAccesses.cpp - Pointers, loads, stores and atomics -----------===//

#include "Importer.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kernel;

LogicalResult mlir::kernel::refusePointerTable(Location location) {
  InFlightDiagnostic error =
      report(location, Tag::Unsupported,
             "a table of pointers cannot be checked, since nothing tells "
             "where each of its tensors ends");
  error.attachNote() << "pass the tensors themselves, or one tensor and a "
                        "table of offsets into it";
  return error;
}

Value mlir::kernel::getBasePointer(Value argument, Importer &importer) {
  Value zero = importer.zero(importer.getI32Type());
  return importer.pointer(importer.getBuffer(argument), zero, zero.getType());
}

static Value getAddress(Value pointers, Importer &importer) {
  return AddressOp::create(
      importer, getLike(pointers.getType(), importer.getI64Type()), pointers);
}

/// An address that was made from an argument's becomes a distance from that
/// argument. Of several arguments, the last one that holds the address is
/// chosen.
static LogicalResult importIntToPtr(tt::IntToPtrOp op, Importer &importer) {
  Value address = importer.get(op.getSource()), bytes;
  for (Value source : importer.findSources(op.getSource())) {
    Value start = importer.castPointers(getBasePointer(source, importer),
                                        importer.getI8Type());
    Value distance =
        importer.apply<arith::SubIOp>(address, getAddress(start, importer));
    Value pointers = AddPtrOp::create(
        importer, getLike(address.getType(), getElementTypeOrSelf(start)),
        importer.spread(start, address.getType()), distance);
    if (bytes) {
      Value buffer = importer.getBuffer(source);
      Value size = importer.apply<arith::MulIOp>(
          importer.extent(buffer, 0),
          getElementBytes(getElementTypeOrSelf(buffer)));
      pointers = importer.select(
          importer.compare(arith::CmpIPredicate::ult, distance, size), pointers,
          bytes);
    }
    bytes = pointers;
  }
  if (!bytes)
    return refusePointerTable(op.getLoc());
  return importer.give(importer.castPointers(
      bytes, getElementTypeOrSelf(tt::getPointeeLike(op.getType()))));
}

static LogicalResult importBitcast(tt::BitcastOp op, Importer &importer) {
  Value source = importer.get(op.getSource());
  Type element = getElementTypeOrSelf(tt::getPointeeLike(op.getType()));
  if (isPointers(source.getType()) != tt::isPointers(op.getType()))
    return op.emitOpError("cannot cast between pointers and numbers");
  return importer.give(isPointers(source.getType())
                           ? importer.castPointers(source, element)
                           : importer.bitcast(source, element));
}

static LogicalResult importAddPtr(tt::AddPtrOp op, Importer &importer) {
  Value pointers = importer.get(op.getPointer());
  Value offset = importer.get(op.getOffset());
  if (isBooleans(offset.getType()))
    offset = arith::ExtUIOp::create(
        importer, getLike(offset.getType(), importer.getI32Type()), offset);
  if (matchPattern(offset, m_Zero()))
    return importer.give(pointers);
  return importer.give(
      AddPtrOp::create(importer, pointers.getType(), pointers, offset)
          .getResult());
}

/// Triton writes a mask of ones where the source has none.
static Value dropIfAll(Value mask) {
  return mask && matchPattern(mask, m_One()) ? Value() : mask;
}

LoadOp mlir::kernel::buildLoad(const Target &target, Value other,
                               Importer &importer) {
  Value mask = dropIfAll(target.mask);
  if (other && (!mask || matchPattern(other, m_Zero()) ||
                matchPattern(other, m_PosZeroFloat())))
    other = {};
  auto load = LoadOp::create(importer, target.pointers, mask, other);
  load.setGuarded(true);
  return load;
}

StoreOp mlir::kernel::buildStore(const Target &target, Value value,
                                 Importer &importer) {
  auto store =
      StoreOp::create(importer, target.pointers, value, dropIfAll(target.mask));
  store.setGuarded(true);
  return store;
}

AtomicOp mlir::kernel::buildAtomic(AtomicKind kind, const Target &target,
                                   Value value, Ordering ordering, Scope scope,
                                   Importer &importer) {
  return AtomicOp::create(importer, value.getType(), kind, target.pointers,
                          value, /*expected=*/Value(), dropIfAll(target.mask),
                          ordering, scope, /*guarded=*/true, IntegerAttr());
}

template <typename Op>
static StringRef getModifier(Op op) {
  if (tt::CachePolicyAttr policy = op.getCachePolicyAttr())
    return policy.getModifier();
  return op.getCache().value_or("none");
}

/// An eviction policy overrides a modifier.
template <typename Op>
static FailureOr<CacheHint> getCacheHint(Op op, Importer &importer) {
  using enum CacheHint;
  FailureOr<CacheHint> modifier =
      importer.lookUp<CacheHint>("cacheModifier", getModifier(op),
                                 {{"none", Normal},
                                  {"ca", Normal},
                                  {"cg", L2Only},
                                  {"cs", Streaming},
                                  {"cv", Normal},
                                  {"wb", Normal},
                                  {"wt", Normal}});
  if (failed(modifier))
    return failure();
  tt::CachePolicyAttr policy = op.getCachePolicyAttr();
  return importer.lookUp<CacheHint>(
      "evictionPolicy",
      policy ? policy.getEviction().getValue()
             : op.getEvict().value_or("evict_normal"),
      {{"evict_normal", *modifier},
       {"evict_first", EvictFirst},
       {"evict_last", EvictLast}});
}

template <typename Op>
static FailureOr<Target> getTarget(Op op, Importer &importer) {
  if (!tt::getBox(op.getPointer().getType()))
    return Target{importer.get(op.getPointer()), importer.get(op.getMask())};
  FailureOr<Target> target = expandBlockPointer(
      op.getPointer(), op.getBoundaryCheck().value_or(ArrayRef<int32_t>()),
      importer);
  if (succeeded(target))
    target->mask = importer.both(target->mask, importer.get(op.getMask()));
  return target;
}

static LogicalResult importLoad(tt::LoadOp op, Importer &importer) {
  FailureOr<Target> target = getTarget(op, importer);
  FailureOr<CacheHint> hint = getCacheHint(op, importer);
  FailureOr<bool> isNaN = padsWithNaN(
      op.getPadding(), getElementTypeOrSelf(op.getType()), importer);
  if (failed(target) || failed(hint) || failed(isNaN))
    return failure();
  LoadOp load = buildLoad(
      *target,
      *isNaN ? importer.floatConstant(importer.convert(op.getType()), NAN)
             : importer.get(op.getOther()),
      importer);
  load.setCache(*hint);
  load.setIsVolatile(op.getIsVolatile().value_or(false) ||
                     getModifier(op) == "cv");
  return importer.give(load.getResult());
}

static LogicalResult importStore(tt::StoreOp op, Importer &importer) {
  FailureOr<Target> target = getTarget(op, importer);
  FailureOr<CacheHint> hint = getCacheHint(op, importer);
  if (failed(target) || failed(hint))
    return failure();
  buildStore(*target, importer.get(op.getValue()), importer).setCache(*hint);
  return success();
}

/// An atomic of `kind`, with the ordering and the scope of `op`.
template <typename Op>
static FailureOr<AtomicOp> importOrdered(Op op, AtomicKind kind,
                                         const Target &target, Value value,
                                         Importer &importer) {
  FailureOr<Ordering> ordering =
      importer.lookUp<Ordering>("sem", op.getSem(),
                                {{"relaxed", Ordering::Relaxed},
                                 {"acquire", Ordering::Acquire},
                                 {"release", Ordering::Release},
                                 {"acq_rel", Ordering::AcquireRelease}});
  FailureOr<Scope> scope = importer.lookUp<Scope>(
      "scope", op.getScope(),
      {{"cta", Scope::Block}, {"gpu", Scope::Device}, {"sys", Scope::System}});
  if (failed(ordering) || failed(scope))
    return failure();
  return buildAtomic(kind, target, value, *ordering, *scope, importer);
}

static LogicalResult importAtomic(tt::AtomicOp op, Importer &importer) {
  using enum AtomicKind;
  FailureOr<AtomicKind> kind =
      importer.lookUp<AtomicKind>("atomic_rmw_op", op.getKind(),
                                  {{"add", Add},
                                   {"fadd", Add},
                                   {"and", And},
                                   {"or", Or},
                                   {"xor", Xor},
                                   {"max", Max},
                                   {"min", Min},
                                   {"umax", UMax},
                                   {"umin", UMin},
                                   {"exch", Exchange}});
  if (failed(kind))
    return failure();
  Target target = {importer.get(op.getPointer()), importer.get(op.getMask())};
  FailureOr<AtomicOp> atomic =
      importOrdered(op, *kind, target, importer.get(op.getValue()), importer);
  return succeeded(atomic) ? importer.give(atomic->getResult()) : failure();
}

static LogicalResult importCompareAndSwap(tt::CompareAndSwapOp op,
                                          Importer &importer) {
  SmallVector<Value> x = importer.getParts(op->getOperands());
  FailureOr<AtomicOp> atomic = importOrdered(op, AtomicKind::CompareAndSwap,
                                             {x[0], Value()}, x[2], importer);
  if (failed(atomic))
    return failure();
  atomic->getExpectedMutable().assign(x[1]);
  return importer.give(atomic->getResult());
}

/// The dialect orders only updates, so an ordered read changes no bit of what
/// it reads.
template <typename Op>
static FailureOr<Value> readAtomically(Op op, Value mask, Importer &importer) {
  Value pointers = importer.get(op.getPointer());
  if (op.getSem() == "relaxed") {
    LoadOp load = buildLoad({pointers, mask}, Value(), importer);
    load.setIsVolatile(true);
    return load.getResult();
  }
  Type element = getElementTypeOrSelf(getPointeeLike(pointers.getType()));
  pointers = importer.castPointers(
      pointers, importer.getIntegerType(element.getIntOrFloatBitWidth()));
  FailureOr<AtomicOp> atomic = importOrdered(
      op, AtomicKind::Or, {pointers, mask},
      importer.zero(getPointeeLike(pointers.getType())), importer);
  if (failed(atomic))
    return failure();
  return importer.bitcast(*atomic, element);
}

static LogicalResult importAtomicStore(tt::AtomicStoreOp op,
                                       Importer &importer) {
  Target target = {importer.get(op.getPointer()), importer.get(op.getMask())};
  return importOrdered(op, AtomicKind::Exchange, target,
                       importer.get(op.getValue()), importer);
}

/// Reads again each element that has not yet had its expected value.
static LogicalResult importPoll(tt::AtomicPollOp op, Importer &importer) {
  if (op.getTimeout())
    return importer.refuse("'tt.atomic_poll' with a timeout");
  Type type = op.getType();
  Value all = importer.constant(type, 1);
  auto loop = scf::WhileOp::create(importer, type, all);
  {
    OpBuilder::InsertionGuard guard(importer);
    Value waiting =
        importer.createBlock(&loop.getBefore(), {}, type, op.getLoc())
            ->getArgument(0);
    FailureOr<Value> seen = readAtomically(op, waiting, importer);
    if (failed(seen))
      return failure();
    waiting = importer.both(waiting,
                            importer.compare(arith::CmpIPredicate::ne, *seen,
                                             importer.get(op.getExpected())));
    Value any = waiting;
    if (isTile(type))
      any = ReduceOp::create(
                importer, importer.getI1Type(),
                importer.reshape(waiting, getElementCount(type)),
                CombineKindAttr::get(op.getContext(), CombineKind::Or), 0)
                .getResult(0);
    scf::ConditionOp::create(importer, any, waiting);
    Block *next = importer.createBlock(&loop.getAfter(), {}, type, op.getLoc());
    scf::YieldOp::create(importer, next->getArguments());
  }
  return importer.give(all);
}

Imported mlir::kernel::importAccess(Operation *op, Importer &importer) {
  return TypeSwitch<Operation *, Imported>(op)
      .Case([&](tt::AddPtrOp each) { return importAddPtr(each, importer); })
      .Case([&](tt::BitcastOp each) { return importBitcast(each, importer); })
      .Case([&](tt::IntToPtrOp each) { return importIntToPtr(each, importer); })
      .Case([&](tt::PtrToIntOp each) {
        return importer.give(
            getAddress(importer.get(each.getSource()), importer));
      })
      .Case([&](tt::LoadOp each) { return importLoad(each, importer); })
      .Case([&](tt::StoreOp each) { return importStore(each, importer); })
      .Case([&](tt::AtomicOp each) { return importAtomic(each, importer); })
      .Case([&](tt::CompareAndSwapOp each) {
        return importCompareAndSwap(each, importer);
      })
      .Case([&](tt::AtomicLoadOp each) {
        FailureOr<Value> seen =
            readAtomically(each, importer.get(each.getMask()), importer);
        return succeeded(seen) ? importer.give(*seen) : failure();
      })
      .Case([&](tt::AtomicStoreOp each) {
        return importAtomicStore(each, importer);
      })
      .Case([&](tt::AtomicPollOp each) { return importPoll(each, importer); })
      .Default(Imported());
}
