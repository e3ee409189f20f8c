//===- LowerReports.cpp - Faults and printing -----------------------------===//

#include "LowerAsync.h"
#include "kernel/Dialect/EntryPoint.h"
#include "kernel/Dialect/GridCounter.h"
#include "kernel/Dialect/Guards.h"
#include "kernel/Dialect/Parts.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kernel;
using enum LLVM::AtomicOrdering;

/// A field of the fault record, by its offset, and what to write there.
using Field = std::pair<int64_t, Value>;

/// Fills in the fault record, unless another thread has. A `trap` would be
/// simpler, but would leave the CUDA context unusable.
static void recordFault(ArrayRef<Field> details, Lowering &lowering) {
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

namespace {
/// The verdicts of one guard or assert in one thread.
class Verdicts {
public:
  Verdicts(Operation *site, Lowering &lowering)
      : site(site), lowering(lowering),
        layout(lowering.layoutOf(site->getOperand(0))),
        tested(getTestedRegisters(site, layout)) {
    Registers all = lowering.get(site->getOperand(0));
    for (unsigned number : tested) {
      verdicts.push_back(lowering.freezeIfLarge(all[number]));
      allPass = lowering.both(allPass, verdicts.back());
    }
  }

  /// The fields for the first element that fails.
  SmallVector<Field> describe();

  Value allPass;

private:
  Value pick(function_ref<Value(unsigned)> get);
  Value pick(Value tile);

  Operation *site;
  Lowering &lowering;
  LinearLayout layout;
  SmallVector<unsigned> tested;
  Registers verdicts;
};
} // namespace

Value Verdicts::pick(function_ref<Value(unsigned)> get) {
  Value picked = get(tested.back());
  for (size_t i = tested.size() - 1; i-- > 0;)
    picked = lowering.select(verdicts[i], picked, get(tested[i]));
  return picked;
}

/// Picks before it widens or adds a scalar, so that a loop keeps no more in
/// registers than its accesses need.
Value Verdicts::pick(Value tile) {
  Operation *op = tile.getDefiningOp();
  if (isa_and_present<arith::ExtSIOp, arith::ExtUIOp>(op))
    return lowering.resize(pick(op->getOperand(0)),
                           8 * getElementBytes(tile.getType()),
                           isa<arith::ExtSIOp>(op));
  if (isa_and_present<arith::AddIOp>(op) &&
      op->getOperand(1).getDefiningOp<SplatOp>())
    return lowering.apply<LLVM::AddOp>(pick(op->getOperand(0)),
                                       lowering.getScalar(op->getOperand(1)));
  return pick([&](unsigned i) { return lowering.registers.at(tile)[i]; });
}

SmallVector<Field> Verdicts::describe() {
  Value inThread =
      pick([&](unsigned i) { return lowering.i32(layout.getRegisters()(i)); });
  SmallVector<Field> fields = {
      {fault_record::site, lowering.i32(lowering.faultSites.at(site))},
      {fault_record::element,
       lowering.apply<LLVM::AddOp>(lowering.getElement(layout, 0), inThread)}};
  if (auto guard = dyn_cast<GuardOp>(site))
    fields.append(
        {{fault_record::index, lowering.resize(pick(guard.getIndex()), 64)},
         {fault_record::extent, lowering.getScalar(guard.getExtent())},
         {fault_record::cause,
          guard.getCause() ? pick(guard.getCause()) : lowering.i32(0)}});
  return fields;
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

/// Reports the first of this thread's elements that fails, if any does. The
/// sites are guards, or one assert.
static void reportFailures(ArrayRef<Operation *> sites, Lowering &lowering) {
  SmallVector<Verdicts, 4> all;
  Value allPass;
  for (Operation *site : sites)
    allPass = lowering.both(allPass, all.emplace_back(site, lowering).allPass);
  lowering.when(lowering.negate(allPass), [&] {
    SmallVector<Field> fields = all.back().describe();
    for (Verdicts &earlier : llvm::drop_begin(llvm::reverse(all)))
      for (auto [field, own] : llvm::zip_equal(fields, earlier.describe()))
        field.second =
            lowering.select(earlier.allPass, field.second, own.second);
    recordFault(fields, lowering);
    if (auto assertion = dyn_cast<AssertOp>(sites[0]);
        assertion && getExit(assertion).getLeavesGrid())
      leaveGrid(lowering);
  });
}

void mlir::kernel::lowerAssert(AssertOp assertion, Lowering &lowering) {
  Value holds = lowering.getScalar(
      assertion.getAll() ? assertion.getAll() : assertion.getCondition());
  lowering.when(lowering.negate(holds), [&] {
    reportFailures({assertion}, lowering);
    ExitAttr exit = getExit(assertion);
    drainCopies(exit, lowering);
    for (unsigned i = 0; i < exit.getClusterBarriers(); ++i)
      lowerBarrier(/*spansCluster=*/true, lowering);
    LLVM::ReturnOp::create(lowering, ValueRange());
  });
}

void mlir::kernel::lowerGuard(GuardOp guard, Lowering &lowering) {
  // The last of the guards that stand together reports for all.
  if (isa<GuardOp>(guard->getNextNode()))
    return;
  SmallVector<Operation *> sites;
  for (Operation *op = guard; isa_and_present<GuardOp>(op);
       op = op->getPrevNode())
    sites.insert(sites.begin(), op);
  reportFailures(sites, lowering);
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

  SmallVector<int64_t> origin = getPartOrigin(print.getLoc(), shape.size());
  ArrayRef<int64_t> printed = shape;
  if (auto given = print->getAttrOfType<DenseI64ArrayAttr>(printedAttrName);
      given && std::cmp_equal(given.size(), shape.size()))
    printed = given;

  lowering.when(lowering.isOwner(layout), [&] {
    Value format = LLVM::AddrSpaceCastOp::create(
        lowering, lowering.getPointerType(),
        lowering.addTable(getFormat(print) + '\0'));
    for (int64_t axis = 0; axis < 3; ++axis)
      pass(4 * axis, readGrid(GridAxis(axis), /*size=*/false, lowering));
    for (unsigned i = 0; i < layout.getRegisterCount(); ++i) {
      Value rest = lowering.getElement(layout, i), isPrinted;
      for (auto dimension = int64_t(shape.size()); dimension-- > 0;) {
        Value position =
            lowering.apply<LLVM::AndOp>(rest, shape[dimension] - 1);
        if (printed[dimension] < shape[dimension])
          isPrinted = lowering.both(
              isPrinted, lowering.compare(LLVM::ICmpPredicate::slt, position,
                                          printed[dimension]));
        pass(4 * (3 + dimension),
             lowering.apply<LLVM::AddOp>(position, origin[dimension]));
        rest =
            lowering.apply<LLVM::LShrOp>(rest, llvm::Log2_64(shape[dimension]));
      }
      if (value)
        pass(valueOffset,
             promote(print, lowering.registers.at(value)[i], lowering));
      lowering.when(isPrinted, [&] {
        lowering.call("vprintf", lowering.getI32Type(), {format, arguments});
      });
    }
  });
}
