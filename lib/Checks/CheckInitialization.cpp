//===- CheckInitialization.cpp - No read of stale shared memory -----------===//

#include "Coverage.h"
#include "Witness.h"
#include "kernel/Analysis/Loops.h"
#include "kernel/Analysis/Uniformity.h"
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
  return isa<StoreOp>(access) ||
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

  Verdict run() {
    Verdict worst = Verdict::Written;
    for (AccessOp access : accesses)
      if (!onlyWrites(access) && worst != Verdict::Unwritten)
        worst = std::max(worst, check(access));
    return worst;
  }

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
  void explain(const Point &point, Term unwritten, Valuation example);

  Prover &prover;
  const Uniformity &uniformity;
  LocalAllocOp buffer;
  ArrayRef<AccessOp> accesses;
  int64_t unit;
  Positions positions;
  SmallVector<std::pair<AccessOp, Interval>> writes;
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
  // later trip of a loop that may have ended; or if nothing at all has been
  // written.
  Term unwritten = reads & ~coverage.possibly;
  for (Term variable :
       getVariables(unwritten & prover.facts.getPathCondition(read))) {
    if (variable->hasData && !coverage.possibly->isFalse())
      return Verdict::Unknown;
    if (isa_and_nonnull<scf::WhileOp>(variable->symbol.op) &&
        !variable->hasData) {
      if (variable->symbol.instance)
        return Verdict::Unknown;
      unwritten = unwritten & isZero(variable);
    }
  }
  Decision decision = prover.decide(point, unwritten);
  if (decision.answer != Answer::Possible)
    return Verdict::Unknown;
  explain(point, unwritten, std::move(decision.example));
  return Verdict::Unwritten;
}

void BufferChecker::explain(const Point &point, Term unwritten,
                            Valuation example) {
  auto read = cast<AccessOp>(point.op);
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

static LogicalResult checkInitialization(FuncOp kernel) {
  llvm::MapVector<LocalAllocOp, SmallVector<AccessOp>> accesses;
  kernel.walk([&](AccessOp access) {
    if (auto buffer = getRoot(getBuffer(access)).getDefiningOp<LocalAllocOp>())
      accesses[buffer].push_back(access);
  });
  if (accesses.empty())
    return success();
  Prover prover(kernel, {.plainCounters = true});
  Uniformity uniformity(kernel);
  SmallVector<LocalAllocOp> unknown;
  for (auto &[buffer, list] : accesses) {
    Verdict verdict = BufferChecker(prover, uniformity, buffer, list).run();
    if (verdict == Verdict::Unwritten)
      return failure();
    if (verdict == Verdict::Unknown)
      unknown.push_back(buffer);
  }
  for (LocalAllocOp buffer : unknown)
    zeroFill(buffer, accesses[buffer].front(),
             int64_t(kernel.getNumWarps()) * warpSize);
  return success();
}

namespace {
struct CheckInitialization
    : kernel::impl::CheckInitializationPassBase<CheckInitialization> {
  void runOnOperation() override {
    if (failed(ensureNormalForm(getOperation())))
      return signalPassFailure();
    for (FuncOp kernel : getOperation().getOps<FuncOp>())
      if (failed(checkInitialization(kernel)))
        signalPassFailure();
  }
};
} // namespace
