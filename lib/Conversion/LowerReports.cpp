//===- LowerReports.cpp - Faults and printing -----------------------------===//

#include "LowerAsync.h"
#include "kernel/Dialect/EntryPoint.h"
#include "kernel/Dialect/GridCounter.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kernel;
using enum LLVM::AtomicOrdering;

/// A field of the fault record, by its offset, and what to write there.
using Field = std::pair<int64_t, Value>;

/// Fills in the fault record, unless another thread has. A `trap` would be
/// simpler, but would leave the CUDA context unusable.
static void recordFault(Operation *site, ArrayRef<Field> details,
                        Lowering &lowering) {
  auto field = [&](int64_t offset) {
    return lowering.advance(lowering.faultRecord, lowering.i64(offset));
  };
  Value state = field(fault_record::state);
  // The record is in host memory, where atomics are too slow for every thread.
  Value seen = LLVM::LoadOp::create(lowering, lowering.getI32Type(), state, 4,
                                    /*isVolatile=*/true);
  lowering.when(lowering.compare(LLVM::ICmpPredicate::eq, seen, 0), [&] {
    Value claim =
        LLVM::AtomicCmpXchgOp::create(lowering, state, lowering.i32(0),
                                      lowering.i32(1), monotonic, monotonic);
    lowering.when(LLVM::ExtractValueOp::create(lowering, claim, 1), [&] {
      auto write = [&](int64_t offset, Value value) {
        LLVM::StoreOp::create(lowering, value, field(offset));
      };
      write(fault_record::site, lowering.i32(lowering.faultSites.at(site)));
      for (int64_t axis = 0; axis < 3; ++axis)
        write(fault_record::block + 4 * axis,
              readGrid(GridAxis(axis), /*size=*/false, lowering));
      for (auto [offset, value] : details)
        write(offset, value);
      LLVM::StoreOp::create(lowering, lowering.i32(2), state, 4, false, false,
                            false, release);
    });
  });
}

/// Picks from the narrow part of a wide index, so that few registers are
/// needed.
static Value pickIndex(Value indices,
                       function_ref<Value(function_ref<Value(unsigned)>)> pick,
                       Lowering &lowering) {
  if (auto widening = indices.getDefiningOp<arith::ExtSIOp>())
    return lowering.resize(pickIndex(widening.getIn(), pick, lowering),
                           8 * getElementBytes(widening.getType()));
  auto sum = indices.getDefiningOp<arith::AddIOp>();
  if (sum && sum.getRhs().getDefiningOp<SplatOp>() &&
      sum.getLhs().getDefiningOp<arith::ExtSIOp>())
    return lowering.apply<LLVM::AddOp>(pickIndex(sum.getLhs(), pick, lowering),
                                       lowering.getScalar(sum.getRhs()));
  return pick([&](unsigned i) { return lowering.registers.at(indices)[i]; });
}

/// Frees the blocks that wait for this one at a grid barrier. They fault in
/// turn, so only a thread that has seen the record claimed may do this.
static void leaveGrid(Lowering &lowering) {
  WorkspaceOp counter = findGridCounter(lowering.kernel);
  if (counter && lowering.buffers.contains(counter))
    LLVM::AtomicRMWOp::create(lowering, LLVM::AtomicBinOp::_or,
                              lowering.buffers.at(counter).address,
                              lowering.i32(blockHasLeft), monotonic);
}

/// Reports the first of this thread's elements that fails, if any does.
static void reportFailures(Operation *site, Value passes, Lowering &lowering) {
  LinearLayout layout = lowering.layoutOf(passes);
  Registers verdicts = lowering.get(passes);
  Value allPass;
  for (Value verdict : verdicts)
    allPass = lowering.both(allPass, lowering.freezeIfLarge(verdict));
  lowering.when(lowering.negate(allPass), [&] {
    auto pickFirst = [&](function_ref<Value(unsigned)> get) {
      Value picked = get(verdicts.size() - 1);
      for (unsigned i = verdicts.size() - 1; i-- > 0;)
        picked = lowering.select(verdicts[i], picked, get(i));
      return picked;
    };
    SmallVector<Field> details = {
        {fault_record::element, pickFirst([&](unsigned i) {
           return lowering.getElement(layout, i);
         })}};
    if (auto guard = dyn_cast<GuardOp>(site)) {
      Value index = pickIndex(guard.getIndex(), pickFirst, lowering);
      details.push_back({fault_record::index, lowering.resize(index, 64)});
      details.push_back(
          {fault_record::extent, lowering.getScalar(guard.getExtent())});
      if (Value cause = guard.getCause())
        details.push_back({fault_record::cause, pickFirst([&](unsigned i) {
                             return lowering.registers.at(cause)[i];
                           })});
    }
    recordFault(site, details, lowering);
    if (auto assertion = dyn_cast<AssertOp>(site);
        assertion && getExit(assertion).getLeavesGrid())
      leaveGrid(lowering);
  });
}

void mlir::kernel::lowerAssert(AssertOp assertion, Lowering &lowering) {
  Value holds = lowering.getScalar(
      assertion.getAll() ? assertion.getAll() : assertion.getCondition());
  lowering.when(lowering.negate(holds), [&] {
    reportFailures(assertion, assertion.getCondition(), lowering);
    ExitAttr exit = getExit(assertion);
    drainCopies(exit, lowering);
    for (unsigned i = 0; i < exit.getClusterBarriers(); ++i)
      lowerBarrier(/*spansCluster=*/true, lowering);
    LLVM::ReturnOp::create(lowering, ValueRange());
  });
}

void mlir::kernel::lowerGuard(GuardOp guard, Lowering &lowering) {
  reportFailures(guard, guard.getPasses(), lowering);
}

static std::string getFormat(PrintOp print) {
  std::string format = "block (%d, %d, %d) ";
  for (char c : print.getLabel())
    format += c == '%' ? "%%" : c == '\0' ? "\\0" : std::string(1, c);
  if (!print.getValue())
    return format + "\n";
  Type type = print.getValue().getType(), element = getElementTypeOrSelf(type);
  if (isTile(type))
    format +=
        "[" +
        llvm::join(SmallVector<StringRef>(getTileShape(type).size(), "%d"),
                   ", ") +
        "]";
  if (print.getHex())
    return format +
           llvm::formatv(": 0x%0{0}llx\n", 2 * getElementBytes(element)).str();
  if (element.isInteger())
    return format + (print.getAsUnsigned() ? ": %llu\n" : ": %lld\n");
  return format + (element.isF64() ? ": %.17g\n" : ": %.9g\n");
}

/// As C passes it to a variadic function.
static Value promote(PrintOp print, Value value, Lowering &lowering) {
  Type element = getElementTypeOrSelf(print.getValue());
  if (!print.getHex() && !element.isInteger())
    return convertFloat(value, element, lowering.getF64Type(), lowering);
  return lowering.resize(lowering.getBits(value), 64,
                         !print.getHex() && !print.getAsUnsigned() &&
                             !element.isInteger(1));
}

void mlir::kernel::lowerPrint(PrintOp print, Lowering &lowering) {
  Value value = print.getValue();
  Type type = value ? value.getType() : lowering.getI32Type();
  LinearLayout layout = getLayout(type, lowering.kernel.getNumWarps());
  ArrayRef<int64_t> shape = getTileShape(type);
  // Each argument is aligned to its size: the block, the coordinates, the
  // value.
  auto valueOffset = int64_t(llvm::alignTo(4 * (3 + shape.size()), 8));
  Value arguments = lowering.allocate(valueOffset + 8);
  auto pass = [&](int64_t offset, Value argument) {
    LLVM::StoreOp::create(lowering, argument,
                          lowering.advance(arguments, lowering.i64(offset)));
  };

  lowering.when(lowering.isOwner(layout), [&] {
    Value format = LLVM::AddrSpaceCastOp::create(
        lowering, lowering.getPointerType(),
        lowering.addTable(getFormat(print) + '\0'));
    for (int64_t axis = 0; axis < 3; ++axis)
      pass(4 * axis, readGrid(GridAxis(axis), /*size=*/false, lowering));
    for (unsigned i = 0; i < layout.getRegisterCount(); ++i) {
      Value rest = lowering.getElement(layout, i);
      for (auto dimension = int64_t(shape.size()); dimension-- > 0;) {
        pass(4 * (3 + dimension),
             lowering.apply<LLVM::AndOp>(rest, shape[dimension] - 1));
        rest =
            lowering.apply<LLVM::LShrOp>(rest, llvm::Log2_64(shape[dimension]));
      }
      if (value)
        pass(valueOffset,
             promote(print, lowering.registers.at(value)[i], lowering));
      lowering.call("vprintf", lowering.getI32Type(), {format, arguments});
    }
  });
}
