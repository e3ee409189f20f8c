//===- CheckRaces.cpp - Proving that blocks do not race in global memory --===//

#include "Witness.h"
#include "kernel/Analysis/Budgets.h"
#include "kernel/Checks/Passes.h"
#include "kernel/Dialect/Aliasing.h"
#include "kernel/Dialect/Authors.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/GridCounter.h"
#include "kernel/Dialect/RaceVerdicts.h"
#include "kernel/Prover/BlockRaces.h"
#include "kernel/Transforms/LaunchCheckWriter.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_CHECKRACESPASS
#include "kernel/Checks/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

llvm::cl::ValuesClass mlir::kernel::getRacesValues() {
  return llvm::cl::values(
      clEnumValN(Races::Ignore, "ignore", "Attempt no proof"),
      clEnumValN(Races::Report, "report", "Say in the report what is proved"),
      clEnumValN(Races::Error, "error", "Refuse what is not proved"));
}

namespace {
/// An op's touch of global memory.
struct Visit {
  Operation *op;
  bool writes;
  /// How many grid barriers come before it.
  unsigned phase;
};

struct Verdict {
  Value root;
  /// What the launch must meet, each for the access that first needed it.
  llvm::MapVector<Term, Operation *> conditions = {};
  /// The first pair that was not separated, if there is one.
  Operation *first = nullptr, *second = nullptr;
  /// The argument that may overlap it, if that is the reason.
  Value alias = {};
  /// Whether any two accesses would conflict, were they to meet.
  bool canConflict = false;
};

class RaceChecker {
public:
  explicit RaceChecker(FuncOp kernel);

  LogicalResult run(bool enforces);

private:
  Verdict judge(Value root);
  void reportUnproved(const Verdict &verdict);
  void addLaunchChecks(ArrayRef<Verdict> verdicts);
  Attribute describe(const Verdict &verdict, bool enforces);

  FuncOp kernel;
  BlockRaces races;
  llvm::MapVector<Value, SmallVector<Visit>> visits;
  uint64_t pairs = 0;
  bool hasOrderedAtomics = false;
};
} // namespace

RaceChecker::RaceChecker(FuncOp kernel) : kernel(kernel), races(kernel) {
  // A barrier in a loop or a branch may pair with any other, in another block.
  bool hasPhases =
      !kernel
           .walk([&](AtomicOp op) {
             return op->hasAttr(arrivalAttrName) && op->getParentOp() != kernel
                        ? WalkResult::interrupt()
                        : WalkResult::advance();
           })
           .wasInterrupted();
  unsigned phase = 0;
  Value counter;
  if (WorkspaceOp workspace = findGridCounter(kernel))
    counter = workspace;
  kernel.walk([&](EffectfulOp op) {
    phase += hasPhases && op->hasAttr(arrivalAttrName);
    if (auto atomic = dyn_cast<AtomicOp>(*op);
        atomic && getBuffer(atomic) != counter)
      hasOrderedAtomics |= atomic.getOrdering() != Ordering::Relaxed;
    for (const Touch &touch : getTouches(op))
      if (isa<MemRefType>(touch.operand.getType()))
        visits[getRoot(touch.operand)].push_back({op, touch.writes, phase});
  });
}

static bool isDeviceAtomic(Operation *op) {
  auto atomic = dyn_cast<AtomicOp>(op);
  return atomic && atomic.getScope() != Scope::Block;
}

static bool isUnordered(Operation *op) {
  if (auto box = dyn_cast<DescriptorStoreOp>(op))
    return box.getUnordered();
  auto store = dyn_cast<StoreOp>(op);
  return store && store.getUnordered();
}

static bool conflict(const Visit &a, const Visit &b) {
  return (a.writes || b.writes) && a.phase == b.phase &&
         !(isDeviceAtomic(a.op) && isDeviceAtomic(b.op)) &&
         !(isUnordered(a.op) && isUnordered(b.op));
}

/// Whether two arguments could be the very same tensor.
static bool mayCoincide(Value a, Value b) {
  return mayOverlap(a) && mayOverlap(b) &&
         getBufferShape(a.getType()).size() ==
             getBufferShape(b.getType()).size() &&
         getElementBytes(getBufferElement(a.getType())) ==
             getElementBytes(getBufferElement(b.getType()));
}

/// Arguments that overlap are taken to be one tensor, and the launcher refuses
/// any other overlap.
Verdict RaceChecker::judge(Value root) {
  Verdict verdict = {root};
  for (const auto &[other, theirs] : visits) {
    if (other != root && !mayCoincide(root, other))
      continue;
    for (auto [position, a] : llvm::enumerate(visits[root])) {
      for (const Visit &b :
           ArrayRef(theirs).drop_front(other == root ? position : 0)) {
        if (!conflict(a, b) || (other != root && !a.writes))
          continue;
        verdict.canConflict = true;
        Term condition = BlockRaces::knows(a.op) && BlockRaces::knows(b.op) &&
                                 budgets::racePairs.allows(++pairs)
                             ? races.separate(a.op, b.op)
                             : Term();
        if (!condition)
          return {root, {}, a.op, b.op, other == root ? Value() : other};
        for (Term part : getConjuncts(condition))
          verdict.conditions.insert({part, a.writes ? a.op : b.op});
      }
    }
  }
  return verdict;
}

static StringRef getNoun(Operation *op) {
  if (auto access = dyn_cast<AccessOp>(op))
    return getAccessNoun(access);
  return isa<DescriptorLoadOp>(op) ? "load" : "store";
}

static std::string describe(const RaceWitness &witness, Operation *first) {
  auto name = [](ArrayRef<int64_t> block) {
    return llvm::formatv("({0})", llvm::make_range(block.begin(), block.end()))
        .str();
  };
  auto indices = llvm::map_to_vector(witness.indices,
                                     [](const Int &x) { return spell(x); });
  return describeWitness(witness.clauses,
                         "blocks " + name(witness.blocks[0]) + " and " +
                             name(witness.blocks[1]) + " both touch " +
                             getBufferName(getTouches(first)[0].operand) + "[" +
                             llvm::join(indices, ", ") + "]");
}

void RaceChecker::reportUnproved(const Verdict &verdict) {
  Operation *first = verdict.first, *second = verdict.second;
  std::optional<RaceWitness> witness;
  if (BlockRaces::knows(first) && BlockRaces::knows(second))
    witness = races.findWitness(first, second);
  std::string own =
      ("this " + getNoun(first) + " of '" + getBufferName(verdict.root) + "'")
          .str();
  std::string other = ("another block's " + getNoun(second)).str();
  InFlightDiagnostic error =
      emitError(first->getLoc())
      << (witness && !hasOrderedAtomics
              ? own + " can race with " + other
              : "cannot prove that " + own + " never races with " + other)
      << " [race]";
  if (second != first)
    error.attachNote(second->getLoc()) << "this is that " << getNoun(second);
  if (witness)
    error.attachNote(first->getLoc()) << ::describe(*witness, first);
  Diagnostic &remedy = error.attachNote(first->getLoc());
  if (verdict.alias)
    remedy << "'" << getBufferName(verdict.root)
           << "' may be the same tensor as '" << getBufferName(verdict.alias)
           << "'; pass a copy for one of them";
  else if (hasOrderedAtomics)
    remedy << "the proof does not follow releases and acquires; test this "
              "kernel in check mode instead";
  else if (getNoun(first) == "store" && getNoun(second) == "store")
    remedy << "give each block its own elements, or use an atomic; if the "
              "indices are distinct or either value will do, "
           << (isFromPython(first->getLoc())
                   ? "pass unordered=True to the store"
                   : "mark the store {unordered}");
  else
    remedy << "give each block its own elements, or put a grid barrier or a "
              "new launch between the two";
}

void RaceChecker::addLaunchChecks(ArrayRef<Verdict> verdicts) {
  LaunchCheckWriter writer(kernel);
  auto write = [&](Term condition, Location location, const Twine &message) {
    writer.write(condition, location, message.str(), /*optimistic=*/false)
        ->setAttr(separatesAttrName, UnitAttr::get(kernel.getContext()));
  };
  if (llvm::any_of(verdicts, [](const Verdict &x) { return x.canConflict; }))
    for (auto [axis, isSingle] : races.getIdleAxes())
      write(isSingle, kernel.getLoc(),
            "the grid has one block along " + stringifyGridAxis(axis) +
                ", where more would all write the same elements [race]");
  if (kernel.getMayAlias())
    kernel->setAttr(inPlaceAttrName, UnitAttr::get(kernel.getContext()));
  DenseSet<Term> written;
  for (const Verdict &verdict : verdicts) {
    llvm::MapVector<Operation *, Term> byAccess;
    for (auto [condition, access] : verdict.conditions)
      if (written.insert(condition).second) {
        Term &all = byAccess[access];
        all = all ? all & condition : condition;
      }
    for (auto [access, condition] : byAccess)
      write(condition, access->getLoc(),
            "the sizes and strides give each block its own elements of '" +
                getBufferName(verdict.root) + "', without overflow [race]");
  }
}

Attribute RaceChecker::describe(const Verdict &verdict, bool enforces) {
  Builder builder(kernel.getContext());
  NamedAttrList fields;
  fields.set("buffer", builder.getStringAttr(getBufferName(verdict.root)));
  fields.set("proved", builder.getBoolAttr(!verdict.first));
  if (verdict.first) {
    fields.set("first", verdict.first->getLoc());
    fields.set("second", verdict.second->getLoc());
  } else {
    bool assumes = !verdict.conditions.empty() || mayOverlap(verdict.root) ||
                   (verdict.canConflict && !races.getIdleAxes().empty());
    fields.set("launch", builder.getStringAttr(!assumes   ? "any"
                                               : enforces ? "checked"
                                                          : "assumed"));
  }
  return fields.getDictionary(kernel.getContext());
}

LogicalResult RaceChecker::run(bool enforces) {
  SmallVector<Verdict> verdicts;
  WorkspaceOp counter = findGridCounter(kernel);
  for (const auto &[root, list] : visits)
    if ((!counter || root != counter.getResult()) &&
        llvm::any_of(list, [](const Visit &visit) { return visit.writes; }))
      verdicts.push_back(judge(root));
  if (enforces) {
    bool isProved = true;
    for (const Verdict &verdict : verdicts) {
      if (verdict.first)
        reportUnproved(verdict);
      isProved &= !verdict.first;
    }
    if (!isProved)
      return failure();
    addLaunchChecks(verdicts);
  }
  kernel->setAttr(racesAttrName, Builder(kernel.getContext())
                                     .getArrayAttr(llvm::map_to_vector(
                                         verdicts, [&](const Verdict &verdict) {
                                           return describe(verdict, enforces);
                                         })));
  return success();
}

namespace {
struct CheckRaces : kernel::impl::CheckRacesPassBase<CheckRaces> {
  using CheckRacesPassBase::CheckRacesPassBase;
  LogicalResult runOnKernel(FuncOp kernel) override {
    if (races == Races::Ignore)
      return success();
    return RaceChecker(kernel).run(races == Races::Error);
  }
};
} // namespace
