//===- CheckInitialization.cpp - No read of stale shared memory -----------===//

#include "Coverage.h"
#include "Witness.h"
#include "kernel/Analysis/Loops.h"
#include "kernel/Analysis/Uniformity.h"
#include "kernel/Checks/Initialization.h"
#include "kernel/Checks/Passes.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Clusters.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/TileBuilder.h"

#include "llvm/ADT/MapVector.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_CHECKINITIALIZATIONPASS
#include "kernel/Checks/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

/// An exchange whose result is unused only writes. Any other atomic reads
/// first, so it is never what makes a position written.
static bool onlyWrites(AccessOp access) {
  auto atomic = dyn_cast<AtomicOp>(*access);
  return !reads(access) ||
         (atomic && atomic.getKind() == AtomicKind::Exchange &&
          atomic->use_empty());
}

static int64_t getUnit(ArrayRef<AccessOp> accesses) {
  int64_t unit = 8;
  for (AccessOp access : accesses)
    unit = std::min(
        unit, getElementBytes(getBufferElement(getBuffer(access).getType())));
  return unit;
}

namespace {
enum class Verdict { Written, Unknown, Unwritten };

class BufferChecker {
public:
  BufferChecker(Prover &prover, const Uniformity &uniformity,
                LocalAllocOp buffer, ArrayRef<AccessOp> accesses)
      : prover(prover), uniformity(uniformity), buffer(buffer),
        accesses(accesses), unit(getUnit(accesses)),
        positions(prover, buffer, unit) {
    for (AccessOp access : llvm::make_filter_range(accesses, onlyWrites))
      writes.push_back(
          {access, positions.getTouched(access, getPoint(access), 0)->range});
  }

  /// The verdict on the worst read, which is then `suspect`.
  Verdict run() {
    Verdict worst = Verdict::Written;
    for (AccessOp access : accesses) {
      if (onlyWrites(access) || worst == Verdict::Unwritten)
        continue;
      if (Verdict verdict = check(access); verdict > worst) {
        worst = verdict;
        suspect = access;
      }
    }
    return worst;
  }
  /// Reports a read that is `Unwritten`, with a witness.
  void explain();

  AccessOp suspect;

private:
  Point getPoint(AccessOp access) {
    Type type = access.getPointer().getType();
    return {access, prover.values.getAnyElement(type), getElementCount(type)};
  }
  /// Whether `write`, as this block runs it, says what is in the memory that
  /// `read` touches. For a peer's memory it does if every block runs it alike.
  bool speaksFor(AccessOp write, AccessOp read) const {
    return !getPeer(getBuffer(write)) &&
           (!getPeer(getBuffer(read)) ||
            (uniformity.isUniform(write.getPointer()) &&
             uniformity.isUniform(write.getMask()) &&
             !uniformity.findDivergence(write)));
  }

  Coverage getCoverage(AccessOp read, const Interval &range);
  Verdict check(AccessOp read);

  Prover &prover;
  const Uniformity &uniformity;
  LocalAllocOp buffer;
  ArrayRef<AccessOp> accesses;
  int64_t unit;
  Positions positions;
  SmallVector<std::pair<AccessOp, Interval>> writes;
  /// When the last read that was checked meets unwritten bytes.
  Term unwritten;
  Valuation example;
};
} // namespace

/// What the writes that can come before `read` reach, within `range`.
Coverage BufferChecker::getCoverage(AccessOp read, const Interval &range) {
  TermBuilder &terms = prover.terms;
  SmallVector<Term> surely, possibly;
  for (const auto &[write, written] : writes) {
    if (!written.overlaps(range))
      continue;
    if (!speaksFor(write, read)) {
      possibly.push_back(terms.truth(true));
      continue;
    }
    constexpr size_t mostWrites = 256;
    if (surely.size() > mostWrites)
      return {terms.any(surely), terms.truth(true)};
    auto add = [&](Coverage coverage) {
      surely.push_back(coverage.surely);
      possibly.push_back(coverage.possibly);
    };
    Operation *finished = nullptr;
    for (Operation *around = write->getParentOp(); !around->isAncestor(buffer);
         around = around->getParentOp()) {
      if (isLoop(around) && around->isAncestor(read))
        add(positions.getCoverage(write, around, /*earlier=*/true));
      else if (isLoop(around))
        finished = around;
    }
    if (!prover.facts.precedes(write, read))
      continue;
    add(positions.getCoverage(write, finished, /*earlier=*/false));
    if (surely.back()->isTrue())
      break;
  }
  return {terms.any(surely), terms.any(possibly)};
}

Verdict BufferChecker::check(AccessOp read) {
  Point point = getPoint(read);
  Term position = positions.getTouched(read, point, 0);
  Coverage coverage = getCoverage(read, position->range);
  Term reads = prover.values.getMask(read.getMask(), point.element) &
               equal(positions.getAny(), position);
  if (prover.decide(point, reads & ~coverage.surely).isNever())
    return Verdict::Written;

  // An example is a proof only if nothing in it depends on memory, or on a
  // later iteration of a loop that may have ended; or if nothing at all has
  // been written.
  unwritten = reads & ~coverage.possibly;
  for (Term variable :
       getVariables(unwritten & prover.facts.getPathCondition(read))) {
    if (variable->hasData && !coverage.possibly->isFalse())
      return Verdict::Unknown;
    if (isa_and_nonnull<scf::WhileOp>(variable->symbol.op) &&
        !variable->hasData) {
      if (variable->symbol.iteration)
        return Verdict::Unknown;
      unwritten = unwritten & isZero(variable);
    }
  }
  Decision decision = prover.decide(point, unwritten);
  if (decision.answer != Answer::Possible)
    return Verdict::Unknown;
  example = std::move(decision.example);
  return Verdict::Unwritten;
}

void BufferChecker::explain() {
  AccessOp read = suspect;
  Point point = getPoint(read);
  example = prover.findPlainExample(prover.facts.addFacts(unwritten, point),
                                    std::move(example), {});
  std::string name = getBufferName(buffer);
  InFlightDiagnostic error = report(read.getLoc(), Tag::UninitializedRead,
                                    getAccessNoun(read) + " reads part of '" +
                                        name + "' that nothing has written");
  Int element =
      floorDiv(example.evaluate(positions.getAny()) * unit,
               Int(getElementBytes(buffer.getType().getElementType())));
  error.attachNote(read.getLoc()) << describeWitness(
      describeExample(unwritten, example),
      describeElement(read, example.evaluate(point.element)) +
          " reads element " + spell(element) + " of " + name);
  error.attachNote(buffer.getLoc())
      << "write all of '" << name << "' first, or mask the "
      << getAccessNoun(read);
}

/// Clears `buffer` just before the op of its block that first touches it.
static void zeroFill(LocalAllocOp buffer, AccessOp first, int64_t threads) {
  TileBuilder builder(buffer->getBlock()->findAncestorOpInBlock(*first));
  builder.setLoc(buffer.getLoc());
  Type i32 = builder.getI32Type(), element = buffer.getType().getElementType();
  int64_t size = getElementBytes(element);
  // Anything larger is refused for its size.
  int64_t count =
      std::min<int64_t>(getSharedBytes(buffer.getType()) / size, 1 << 28);
  int64_t step =
      std::min<int64_t>(llvm::PowerOf2Ceil(count), threads * 16 / size);

  Value zero = builder.constant(i32, 0), flat = buffer;
  if (buffer.getType().getShape().size() != 1)
    flat = ViewOp::create(
        builder, SharedType::get(builder.getContext(), {count}, element, {}),
        buffer, zero, ValueRange(), ValueRange(), buffer.getLabelAttr(),
        builder.getI64IntegerAttr(16));
  Value index = builder.iota(RankedTensorType::get({step}, i32));
  if (count > step) {
    Value end = builder.constant(i32, count);
    auto loop =
        scf::ForOp::create(builder, zero, end, builder.constant(i32, step));
    builder.setInsertionPointToStart(loop.getBody());
    index = builder.apply<arith::AddIOp>(index, loop.getInductionVar());
  }
  Value mask = count % step
                   ? builder.compare(arith::CmpIPredicate::slt, index, count)
                   : Value();
  Value pointers = builder.pointer(flat, index, index.getType());
  StoreOp::create(builder, pointers,
                  builder.zero(getLike(index.getType(), element)), mask)
      .setZeroFill(true);
}

/// Calls `visit` for each buffer whose reads are not all proved written, until
/// that fails.
static LogicalResult forEachUnproved(
    FuncOp kernel, const DenseSet<Value> &written,
    function_ref<LogicalResult(BufferChecker &, Verdict, AccessOp first)>
        visit) {
  llvm::MapVector<LocalAllocOp, SmallVector<AccessOp>> accesses;
  kernel.walk([&](AccessOp access) {
    if (auto buffer = getRoot(getBuffer(access)).getDefiningOp<LocalAllocOp>();
        buffer && !written.contains(buffer))
      accesses[buffer].push_back(access);
  });
  if (accesses.empty())
    return success();
  Prover prover(kernel, {.plainCounters = true});
  Uniformity uniformity(kernel);
  for (auto &[buffer, list] : accesses) {
    BufferChecker checker(prover, uniformity, buffer, list);
    if (Verdict verdict = checker.run();
        verdict != Verdict::Written &&
        failed(visit(checker, verdict, list.front())))
      return failure();
  }
  return success();
}

SmallVector<UnprovedRead>
mlir::kernel::findUnprovedReads(FuncOp kernel, const DenseSet<Value> &written) {
  SmallVector<UnprovedRead> found;
  (void)forEachUnproved(
      kernel, written, [&](BufferChecker &checker, Verdict verdict, AccessOp) {
        found.push_back({checker.suspect, verdict == Verdict::Unwritten});
        return success();
      });
  return found;
}

static LogicalResult checkInitialization(FuncOp kernel) {
  SmallVector<AccessOp> firstAccesses;
  auto visit = [&](BufferChecker &checker, Verdict verdict, AccessOp first) {
    if (verdict == Verdict::Unwritten)
      checker.explain();
    firstAccesses.push_back(first);
    return success(verdict == Verdict::Unknown);
  };
  if (failed(forEachUnproved(kernel, DenseSet<Value>(), visit)))
    return failure();
  for (AccessOp first : firstAccesses)
    zeroFill(getRoot(getBuffer(first)).getDefiningOp<LocalAllocOp>(), first,
             int64_t(kernel.getNumWarps()) * warpSize);
  return success();
}

namespace {
struct CheckInitialization
    : kernel::impl::CheckInitializationPassBase<CheckInitialization> {
  LogicalResult runOnKernel(FuncOp kernel) override {
    return checkInitialization(kernel);
  }
};
} // namespace
