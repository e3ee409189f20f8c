//===- CheckAccesses.cpp - Check mode's tests, in one thread's program ----===//
//
// A first walk learns how each buffer is accessed, which settles the form of
// its shadow. A second puts calls of CheckRoutines.h before each access:
//
//   test_gaps(...)     if the argument is a view with gaps
//   test_race(...)     unless no accesses of the buffer can race
//   set_marks(...)     for a store; an atomic tests them instead
//   release(...)
//   ptx.atomic add acq_rel ...
//   acquire(...)
//
//===----------------------------------------------------------------------===//

#include "kernel/Conversion/CheckAccesses.h"

#include "CheckRoutines.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/EntryPoint.h"
#include "kernel/Dialect/GridCounter.h"
#include "kernel/Dialect/PTX.h"
#include "kernel/Input/Messages.h"

#include "mlir/IR/Verifier.h"
#include "llvm/ADT/TypeSwitch.h"

#include <map>

using namespace mlir;
using namespace mlir::kernel;
using kernelopt::KernelDescription;
using ParameterKind = kernelopt::ParameterDescription::Kind;

CheckPlan mlir::kernel::planChecks(FuncOp kernel, const CheckRequest &request,
                                   KernelDescription &description) {
  CheckPlan plan = {request};
  plan.request.arguments.resize(description.arguments.size());
  for (auto [number, workspace] : llvm::enumerate(kernel.getOps<WorkspaceOp>()))
    if (workspace == findGridCounter(kernel))
      plan.gridCounter = number;
  kernel.walk([&](AtomicOp atomic) {
    if (getElementCount(atomic.getType()) > 1)
      plan.tileAtomics.insert(atomic.getLoc());
  });

  // What comes before the kernel is the clearing of its shadow.
  description.startsEarly = false;
  description.check.emplace().findsRaces = request.findsRaces;
  for (auto [op, site] :
       llvm::zip(getFaultSites(kernel), description.faultSites)) {
    site.isCheck = op->hasAttr(reportsUseAttrName);
    if (site.isCheck)
      site.tag = getSpelling(Tag::UninitializedRead);
  }
  if (auto loads = kernel->getAttrOfType<ArrayAttr>(checkedLoadsAttrName)) {
    for (Attribute load : loads) {
      if (auto named = dyn_cast<NameLoc>(load)) {
        kernelopt::FaultSite &site = description.check->loads.emplace_back();
        site.message = "'" + named.getName().str() + "'";
        site.location = getSourceLocation(named.getChildLoc());
      }
    }
  }
  return plan;
}

namespace {
/// An argument or a workspace.
struct Buffer {
  /// Its place among the description's.
  uint32_t number = 0;
  std::string name;
  Value address;
  /// That of all the buffers which it may overlap.
  CellForm *form = nullptr;
  unsigned gapLevels = 0;
  bool mayHaveMarks = false, isGridCounter = false;
};

/// One instruction on global memory.
struct Access {
  Operation *op;
  Buffer *buffer;
  AccessKind kind;
  Value address;
  /// Either may be null.
  std::array<Value, 2> predicates;
  unsigned bytes;
  /// A volatile load, which expects others to write, and so never races.
  bool isVolatile = false;
};

class Instrumenter {
public:
  Instrumenter(LLVM::LLVMFuncOp function, const CheckPlan &plan,
               KernelDescription &description)
      : function(function), plan(plan), description(description),
        builder(function.getLoc(), function.getContext()) {}

  LogicalResult run(const Architecture &target);

private:
  void findBuffer(ptx::BeginBufferOp op);
  LogicalResult findAccess(Operation *op);
  /// Whether `access` is an atomic that can order two blocks.
  bool synchronizes(const Access &access, Ordering ordering) const;
  void instrument(const Access &access);
  void testRace(const Access &access, Value enabled, Value address,
                Value offset);
  void synchronize(const Access &access, Value enabled, Value address);
  void synchronizeCluster(NVVM::ClusterArriveOp arrive);

  Value getParameter(ParameterKind kind, uint32_t index = 0,
                     uint32_t dimension = 0);
  Value getRecord();
  Value getSite(const Access &access, StringRef tag);
  Value constant(int64_t value, unsigned bits = 64) {
    return LLVM::ConstantOp::create(builder, builder.getIntegerType(bits),
                                    value);
  }
  Value call(LLVM::LLVMFuncOp routine, ValueRange arguments) {
    return LLVM::CallOp::create(builder, routine, arguments).getResult();
  }
  Value read(Value counter) {
    return LLVM::LoadOp::create(builder, builder.getI32Type(), counter);
  }
  Value addCounter();
  /// Gives the new count.
  Value increment(Value counter);
  /// `key`, changed at every other barrier that `barriers` counts.
  Value alternate(Value key, Value barriers);

  LLVM::LLVMFuncOp function;
  const CheckPlan &plan;
  KernelDescription &description;
  ImplicitLocOpBuilder builder;
  std::optional<CheckRoutines> routines;

  /// By the number that the instructions have.
  std::map<uint32_t, Buffer> buffers;
  /// By whether they are of a group of arguments, and its or their number.
  std::map<std::pair<bool, uint32_t>, CellForm> forms;
  std::vector<Access> accesses;
  std::map<std::tuple<ParameterKind, uint32_t, uint32_t>, Value> parameters;
  DenseMap<std::tuple<Location, const Buffer *, unsigned, StringRef>, uint32_t>
      sites;

  bool hasClocks = false;
  /// Each thread counts these for itself, and all of a block agree.
  Value epoch, gridBarriers, clusterBarriers;
  /// The `ptx.begin_write` before each atomic, and those that begin an epoch.
  DenseMap<Operation *, Operation *> beginnings;
  DenseSet<Operation *> counted;
};
} // namespace

void Instrumenter::findBuffer(ptx::BeginBufferOp op) {
  auto argument = dyn_cast<BlockArgument>(op.getAddress());
  if (!argument)
    return; // Shared memory, or a constant table.
  auto [kind, index, _] = description.parameters[argument.getArgNumber()];
  bool isWorkspace = kind == ParameterKind::Workspace;
  CheckRequest::Argument asked;
  if (!isWorkspace)
    asked = plan.request.arguments[index];
  bool isGrouped = !isWorkspace && description.mayAlias;
  buffers[op.getBuffer()] = {
      uint32_t(description.check->buffers.size()),
      op.getLabel().str(),
      argument,
      &forms[{isGrouped, isGrouped ? asked.group : op.getBuffer()}],
      asked.gapLevels,
      !isWorkspace || !description.workspaces[index].zeroed,
      isWorkspace && plan.gridCounter == index};
  description.check->buffers.push_back({isWorkspace, index});
}

LogicalResult Instrumenter::findAccess(Operation *op) {
  auto find = [&](uint32_t number) {
    auto found = buffers.find(number);
    return found == buffers.end() ? nullptr : &found->second;
  };
  auto describe = [&](auto known, AccessKind kind, Type type) -> Access {
    return {op,
            find(known.getBuffer()),
            kind,
            known.getAddress(),
            {known.getPredicate()},
            getAccessBytes(type)};
  };
  Access access = {};
  if (auto load = dyn_cast<ptx::LoadOp>(op)) {
    access = describe(load, AccessKind::Load, load.getType());
    access.isVolatile = load.getIsVolatile();
  } else if (auto store = dyn_cast<ptx::StoreOp>(op)) {
    access = describe(store,
                      store.getInterleave() ? AccessKind::Unordered
                                            : AccessKind::Store,
                      store.getValue().getType());
  } else if (auto atomic = dyn_cast<ptx::AtomicOp>(op)) {
    access = describe(atomic, AccessKind::Atomic, atomic.getType());
  } else if (auto copy = dyn_cast<ptx::CopyAsyncOp>(op)) {
    access = {op,
              find(copy.getFromBuffer()),
              AccessKind::Load,
              copy.getFrom(),
              {copy.getReads(), copy.getPredicate()},
              copy.getBytes()};
  } else if (auto box = dyn_cast<ptx::BulkLoadOp>(op)) {
    if (Buffer *buffer = find(box.getFromBuffer()))
      description.check->buffers[buffer->number].isRead = true;
  } else if (isa<ptx::BulkStoreOp>(op)) {
    return report(op->getLoc(), Tag::Unsupported,
                  "check mode cannot watch this store by TMA");
  }
  if (!access.buffer)
    return success();

  accesses.push_back(access);
  kernelopt::CheckedBuffer &described =
      description.check->buffers[access.buffer->number];
  bool isAtomic = access.kind == AccessKind::Atomic;
  described.isRead |= isAtomic || access.kind == AccessKind::Load;
  if (op->hasAttr(readsMarksAttrName)) {
    described.loadsMarks = true;
    return success();
  }
  CellForm &form = *access.buffer->form;
  form.isPolled |= access.isVolatile || (isAtomic && !op->use_empty());
  if (!access.isVolatile) {
    form.hasKind[size_t(access.kind)] = true;
    form.granule = std::min(form.granule, access.bytes);
  }
  return success();
}

/// An acquire can be part of a protocol only if some block looks at the buffer.
/// Triton's atomics acquire and release by default, and most are never read.
bool Instrumenter::synchronizes(const Access &access, Ordering ordering) const {
  auto atomic = dyn_cast<ptx::AtomicOp>(access.op);
  return atomic && access.buffer->form->isPolled &&
         atomic.getScope() != Scope::Block &&
         llvm::is_contained({ordering, Ordering::AcquireRelease},
                            atomic.getOrdering());
}

Value Instrumenter::getParameter(ParameterKind kind, uint32_t index,
                                 uint32_t dimension) {
  Value &parameter = parameters[{kind, index, dimension}];
  if (parameter)
    return parameter;
  auto &described = description.parameters;
  bool isRecord = kind == ParameterKind::FaultRecord;
  // The fault record stays the last.
  size_t position =
      described.size() - (!described.empty() &&
                          described.back().kind == ParameterKind::FaultRecord);
  if (position == described.size() || !isRecord) {
    described.insert(described.begin() + ptrdiff_t(position),
                     {kind, index, dimension});
    function.front().insertArgument(
        position,
        isRecord ? Type(LLVM::LLVMPointerType::get(builder.getContext()))
                 : builder.getI64Type(),
        function.getLoc());
    function.setFunctionType(LLVM::LLVMFunctionType::get(
        function.getFunctionType().getReturnType(),
        llvm::to_vector(function.front().getArgumentTypes())));
    // Only tensor maps have attributes, and they come earlier.
    if (ArrayAttr attributes = function.getArgAttrsAttr()) {
      SmallVector<Attribute> longer(attributes.getValue());
      longer.push_back(builder.getDictionaryAttr({}));
      function.setArgAttrsAttr(builder.getArrayAttr(longer));
    }
  }
  return parameter = function.getArgument(position);
}

Value Instrumenter::getRecord() {
  return getParameter(ParameterKind::FaultRecord);
}

Value Instrumenter::getSite(const Access &access, StringRef tag) {
  auto [entry, isNew] = sites.try_emplace(
      {access.op->getLoc(), access.buffer, unsigned(access.kind), tag},
      description.faultSites.size());
  if (isNew) {
    kernelopt::FaultSite &site = description.faultSites.emplace_back();
    site.tag = tag;
    site.message = (access.kind == AccessKind::Load     ? "reads '"
                    : access.kind == AccessKind::Atomic ? "atomically updates '"
                                                        : "writes '") +
                   access.buffer->name + "'";
    site.location = getSourceLocation(access.op->getLoc());
    site.isCheck = true;
  }
  return constant(entry->second, 32);
}

Value Instrumenter::addCounter() {
  builder.setInsertionPointToStart(&function.front());
  Value counter = LLVM::AllocaOp::create(
      builder, LLVM::LLVMPointerType::get(builder.getContext()),
      builder.getI32Type(), constant(1, 32), 4);
  LLVM::StoreOp::create(builder, constant(0, 32), counter);
  return counter;
}

Value Instrumenter::increment(Value counter) {
  Value count = LLVM::AddOp::create(builder, read(counter), constant(1, 32));
  LLVM::StoreOp::create(builder, count, counter);
  return count;
}

/// A quick block may arrive at the next barrier before a slow one has left this
/// one, which must not acquire what it did in between.
Value Instrumenter::alternate(Value key, Value barriers) {
  Value count =
      LLVM::ZExtOp::create(builder, builder.getI64Type(), read(barriers));
  return LLVM::AddOp::create(builder, key,
                             LLVM::AndOp::create(builder, count, constant(1)));
}

void Instrumenter::testRace(const Access &access, Value enabled, Value address,
                            Value offset) {
  Value low = constant(0), high = low;
  if (access.kind == AccessKind::Store) {
    Type whole = builder.getIntegerType(8 * widestVectorBytes);
    Value bits = builder.createOrFold<LLVM::BitcastOp>(
        builder.getIntegerType(8 * access.bytes),
        cast<ptx::StoreOp>(access.op).getValue());
    if (bits.getType() != whole)
      bits = LLVM::ZExtOp::create(builder, whole, bits);
    low = LLVM::TruncOp::create(builder, builder.getI64Type(), bits);
    high = LLVM::TruncOp::create(
        builder, builder.getI64Type(),
        LLVM::LShrOp::create(builder, bits, constant(64, 128)));
  }
  Value now = hasClocks ? read(epoch) : constant(0, 32);
  // A release is the last access of the epoch that it ends.
  if (hasClocks && synchronizes(access, Ordering::Release))
    now = LLVM::SubOp::create(builder, now, constant(1, 32));
  call(routines->getTestRace(*access.buffer->form, access.kind, access.bytes),
       {enabled, address, offset,
        getParameter(ParameterKind::Cells, access.buffer->number),
        hasClocks ? getParameter(ParameterKind::Clocks) : constant(0), now,
        getSite(access, "race"), getRecord(), low, high});
}

void Instrumenter::synchronize(const Access &access, Value enabled,
                               Value address) {
  Value key = LLVM::LShrOp::create(builder, address, constant(1));
  if (access.buffer->isGridCounter)
    key = alternate(key, gridBarriers);
  SmallVector<Value> arguments = {
      enabled, key, getParameter(ParameterKind::Clocks), read(epoch)};
  // The lanes of a warp could wait for each other's lock.
  Value locked;
  if (!access.buffer->isGridCounter &&
      !plan.tileAtomics.contains(access.op->getLoc()))
    locked = call(routines->getLock(), {enabled, key, arguments[2]});
  if (synchronizes(access, Ordering::Release)) {
    call(routines->getSynchronize(/*releases=*/true), arguments);
    // Every thread passes that op, whatever its mask.
    if (Operation *beginning = beginnings.lookup(access.op);
        counted.insert(beginning).second) {
      builder.setInsertionPoint(beginning);
      increment(epoch);
      if (access.buffer->isGridCounter)
        increment(gridBarriers);
    }
  }
  builder.setInsertionPointAfter(access.op);
  if (synchronizes(access, Ordering::Acquire))
    call(routines->getSynchronize(/*releases=*/false), arguments);
  if (locked)
    call(routines->getUnlock(), {locked, key, arguments[2]});
}

/// The first thread releases and acquires for its block, on a location that
/// stands for the cluster.
void Instrumenter::synchronizeCluster(NVVM::ClusterArriveOp arrive) {
  Operation *wait = arrive->getNextNode();
  builder.setInsertionPoint(arrive);
  builder.setLoc(arrive.getLoc());
  Type i32 = builder.getI32Type();
  Value isFirst = LLVM::ICmpOp::create(builder, LLVM::ICmpPredicate::eq,
                                       NVVM::ThreadIdXOp::create(builder, i32),
                                       constant(0, 32));
  auto extend = [&](Value number, Value size, Value position) -> Value {
    return LLVM::AddOp::create(
        builder, LLVM::MulOp::create(builder, number, size), position);
  };
  Value block = NVVM::BlockIdZOp::create(builder, i32);
  Value rows = NVVM::GridDimYOp::create(builder, i32);
  block = extend(block, rows, NVVM::BlockIdYOp::create(builder, i32));
  Value columns = NVVM::GridDimXOp::create(builder, i32);
  block = extend(block, columns, NVVM::BlockIdXOp::create(builder, i32));
  Value leader = LLVM::AndOp::create(
      builder, block, constant(-int64_t(description.clusterSize), 32));
  increment(clusterBarriers);
  SmallVector<Value> arguments = {
      isFirst,
      alternate(LLVM::ZExtOp::create(builder, builder.getI64Type(), leader),
                clusterBarriers),
      getParameter(ParameterKind::Clocks), increment(epoch)};
  NVVM::Barrier0Op::create(builder);
  call(routines->getSynchronize(/*releases=*/true), arguments);
  builder.setInsertionPointAfter(wait);
  call(routines->getSynchronize(/*releases=*/false), arguments);
  NVVM::Barrier0Op::create(builder);
}

void Instrumenter::instrument(const Access &access) {
  Operation *op = access.op;
  const Buffer &buffer = *access.buffer;
  bool races =
      plan.request.findsRaces && buffer.form->getBytes() && !access.isVolatile;
  bool readsMarks = op->hasAttr(readsMarksAttrName);
  if (access.kind == AccessKind::Load && !races && !readsMarks &&
      !buffer.gapLevels)
    return;

  builder.setInsertionPoint(op);
  builder.setLoc(op->getLoc());
  auto [enabled, second] = access.predicates;
  if (second)
    enabled = LLVM::AndOp::create(builder, enabled, second);
  if (!enabled)
    enabled = LLVM::ConstantOp::create(builder, builder.getBoolAttr(true));
  Value address =
      LLVM::PtrToIntOp::create(builder, builder.getI64Type(), access.address);
  auto getDistance = [&] {
    return getParameter(ParameterKind::Marks, buffer.number);
  };
  if (readsMarks) {
    auto load = cast<ptx::LoadOp>(op);
    Value other = load.getOther();
    if (!other)
      other = LLVM::ZeroOp::create(builder, load.getType());
    load.replaceAllUsesWith(
        call(routines->getLoadMarks(load.getType(), access.isVolatile),
             {enabled, address, getDistance(), other}));
    return load.erase();
  }

  Value offset = LLVM::SubOp::create(
      builder, address,
      LLVM::PtrToIntOp::create(builder, builder.getI64Type(), buffer.address));
  if (buffer.gapLevels) {
    SmallVector<Value> arguments = {
        enabled, offset, getSite(access, "out-of-bounds"), getRecord()};
    for (unsigned number : llvm::seq(2 * buffer.gapLevels))
      arguments.push_back(
          getParameter(ParameterKind::Gaps, buffer.number, number));
    call(routines->getTestGaps(access.bytes, buffer.gapLevels), arguments);
  }
  if (races)
    testRace(access, enabled, address, offset);
  auto atomic = dyn_cast<ptx::AtomicOp>(op);
  if (buffer.mayHaveMarks && access.kind != AccessKind::Load) {
    if (atomic &&
        (atomic.getKind() != AtomicKind::Exchange || !op->use_empty()))
      call(routines->getTestMarks(access.bytes),
           {enabled, address, getDistance(), offset,
            getSite(access, "uninitialized-read"), getRecord()});
    else
      call(routines->getSetMarks(access.bytes),
           {enabled, address, getDistance()});
  }
  if (hasClocks && (synchronizes(access, Ordering::Release) ||
                    synchronizes(access, Ordering::Acquire)))
    synchronize(access, enabled, address);
}

LogicalResult Instrumenter::run(const Architecture &target) {
  function.walk([&](ptx::BeginBufferOp op) { findBuffer(op); });
  SmallVector<NVVM::ClusterArriveOp> arrivals;
  Operation *beginning = nullptr;
  auto survey = [&](Operation *op) -> WalkResult {
    if (isa<ptx::BeginWriteOp>(op))
      beginning = op;
    else if (isa<ptx::AtomicOp>(op))
      beginnings[op] = beginning;
    else if (auto arrive = dyn_cast<NVVM::ClusterArriveOp>(op))
      arrivals.push_back(arrive);
    return findAccess(op);
  };
  if (function.walk(survey).wasInterrupted())
    return failure();

  bool canRace = false;
  for (const Buffer &buffer : llvm::make_second_range(buffers)) {
    if (!plan.request.findsRaces)
      break;
    description.check->buffers[buffer.number].granule = buffer.form->granule;
    description.check->buffers[buffer.number].cellBytes =
        buffer.form->getBytes();
    canRace |= buffer.form->getBytes() > 0;
  }
  hasClocks = canRace && (!arrivals.empty() ||
                          llvm::any_of(accesses, [&](const Access &access) {
                            return synchronizes(access, Ordering::Acquire);
                          }));
  routines.emplace(function, target, hasClocks);
  if (hasClocks) {
    for (Value *counter : {&epoch, &gridBarriers, &clusterBarriers})
      *counter = addCounter();
    for (NVVM::ClusterArriveOp arrive : arrivals)
      synchronizeCluster(arrive);
  }
  for (const Access &access : accesses)
    instrument(access);
  return success();
}

LogicalResult mlir::kernel::checkAccesses(ModuleOp module,
                                          const CheckPlan &plan,
                                          const Architecture &target,
                                          KernelDescription &description) {
  auto function = module.lookupSymbol<LLVM::LLVMFuncOp>(description.entry);
  return success(
      succeeded(Instrumenter(function, plan, description).run(target)) &&
      succeeded(verify(module)));
}
