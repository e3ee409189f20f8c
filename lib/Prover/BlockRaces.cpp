//===- BlockRaces.cpp - Whether two blocks can touch one byte of a tensor -===//
//
// Each of two accesses runs in a block of its own. If they meet, their indices
// are equal, and `Agreement` works out from that what the two blocks have in
// common. Usually that comes to every `program_id`, so they are one block. What
// it leaves open goes to the solver, with a second copy of each variable.
//
//===----------------------------------------------------------------------===//

#include "kernel/Prover/BlockRaces.h"

#include "Agreement.h"
#include "PlainArithmetic.h"
#include "kernel/Analysis/Budgets.h"
#include "kernel/Analysis/Loops.h"
#include "kernel/Analysis/TermParts.h"
#include "kernel/Dialect/Aliasing.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/RaceVerdicts.h"
#include "kernel/Prover/Trace.h"
#include "kernel/Prover/Wording.h"

#include "mlir/IR/Matchers.h"
#include "llvm/Support/DebugLog.h"

#define DEBUG_TYPE "block-races"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;
using Role = Symbol::Role;

/// One element of one run of an access.
struct BlockRaces::Run {
  Value buffer;
  Point point;
  SmallVector<Term> indices;
  /// In bytes, from the start of the root.
  Term address;
  /// Its mask and path, and those with all that the prover knows besides.
  Term enabled, facts;
  std::unique_ptr<PlainArithmetic> arithmetic;
};

BlockRaces::BlockRaces(FuncOp kernel)
    : kernel(kernel), prover(kernel, {.plainCounters = true}) {
  kernel.walk([&](ProgramIdOp id) {
    if (!id->use_empty() && !id->hasAttr(arrivalAttrName))
      ids[unsigned(id.getAxis())] = prover.values.get(id);
  });
}

BlockRaces::~BlockRaces() = default;

bool BlockRaces::knows(Operation *op) {
  return isa<AccessOp, DescriptorLoadOp, DescriptorStoreOp>(op);
}

SmallVector<std::pair<GridAxis, Term>> BlockRaces::getIdleAxes() {
  SmallVector<std::pair<GridAxis, Term>> axes;
  for (unsigned axis = 0; axis < ids.size(); ++axis) {
    if (ids[axis])
      continue;
    Term size = prover.terms.variable(
        {.role = Role::GridSize, .detail = Symbol::Dimension{axis}},
        Interval::of(1, INT32_MAX), {});
    axes.push_back({GridAxis(axis), isZero(size - 1)});
  }
  return axes;
}

/// The tile that `access` moves, or that points to it.
static Type getTileType(Operation *access) {
  if (auto store = dyn_cast<DescriptorStoreOp>(access))
    return store.getValue().getType();
  auto plain = dyn_cast<AccessOp>(access);
  return (plain ? plain.getPointer() : access->getResult(0)).getType();
}

BlockRaces::Run &BlockRaces::getRun(Operation *op) {
  if (Run *run = runs.lookup(op))
    return *run;
  SymbolicValues &values = prover.values;
  Type type = getTileType(op);
  Term element = values.getAnyElement(type);
  auto access = dyn_cast<AccessOp>(op);
  Run run = {};
  run.buffer = access ? getBuffer(access) : op->getOperand(0);
  run.point = {op, element, getElementCount(type)};
  run.enabled = values.getMask(access ? access.getMask() : Value(), element) &
                prover.facts.getPathCondition(op);
  Term inside = prover.terms.truth(true), position = prover.terms.constant(0);
  for (unsigned d : llvm::seq(getBufferShape(run.buffer.getType()).size())) {
    Term index;
    if (access) {
      index = values.get(getIndices(access)[d], element);
    } else {
      ArrayRef<int64_t> box = getTileShape(type);
      Int pitch(ShapedType::getNumElements(box.drop_front(d + 1)));
      index = values.get(op->getOperand(1 + d)) +
              remainder(quotient(element, pitch), Int(box[d]));
    }
    run.indices.push_back(index);
    inside = inside & notNegative(index) &
             less(index, values.getExtent(run.buffer, d));
    position = position + index * values.getStride(run.buffer, d);
  }
  run.address =
      values.getViewOffset(run.buffer) +
      position * getElementBytes(getBufferElement(run.buffer.getType()));
  // No access leaves its buffer. For a box or a view, that is its only mask.
  if (!access || run.buffer != getRoot(run.buffer))
    run.enabled = run.enabled & inside;
  for (Term id : ids)
    if (id && id->limit)
      inside = inside & atMost(id, id->limit);
  run.facts = prover.facts.addFacts(run.enabled & inside, run.point);

  for (const std::unique_ptr<Run> &old : distinctRuns)
    if (old->buffer == run.buffer && old->indices == run.indices &&
        old->enabled == run.enabled && old->facts == run.facts)
      return *(runs[op] = old.get());
  SmallVector<Term> subjects = {run.address};
  llvm::append_range(subjects, run.indices);
  llvm::copy_if(ids, std::back_inserter(subjects),
                [](Term id) { return bool(id); });
  run.arithmetic = std::make_unique<PlainArithmetic>(prover.terms);
  run.arithmetic->assume(run.enabled, subjects);
  distinctRuns.push_back(std::make_unique<Run>(std::move(run)));
  return *(runs[op] = distinctRuns.back().get());
}

/// The second block counts as another iteration of the kernel itself.
static const LoopIteration *moveToOtherBlock(const LoopIteration *iteration,
                                             SymbolicValues &values) {
  if (!iteration || isa<FuncOp>(iteration->loop))
    return values.getLoopIteration(values.getKernel(),
                                   LoopIteration::When::Earlier, nullptr);
  return values.getLoopIteration(iteration->loop, iteration->when,
                                 moveToOtherBlock(iteration->outer, values));
}

Term BlockRaces::mirror(Term term) {
  return rewrite(term, [&](Term part) {
    if (!part->is(Kind::Variable) || part->isLaunchValue)
      return part;
    Symbol symbol = part->symbol;
    symbol.iteration = moveToOtherBlock(symbol.iteration, prover.values);
    return prover.terms.variable(
        symbol, part->range,
        {part->operands.empty() ? Term() : part->operands[0], part->divisor});
  });
}

bool BlockRaces::isConstantMemory(Value buffer) {
  Value root = getRoot(buffer);
  auto [entry, isNew] = constantMemory.try_emplace(root);
  if (isNew)
    entry->second = isa<MemRefType>(root.getType()) && !isWritten(root) &&
                    !mayOverlap(root);
  return entry->second;
}

std::optional<SmallVector<Term>> BlockRaces::getInputs(Term variable) {
  const Symbol &symbol = variable->symbol;
  auto load = symbol.role == Role::Data && symbol.value
                  ? symbol.value.getDefiningOp<LoadOp>()
                  : LoadOp();
  if (!load || load.getIsVolatile() || !isConstantMemory(getBuffer(load)))
    return std::nullopt;
  // The variable can also stand for all of a result whose term was too large.
  Term element = variable->operands.empty() ? Term() : variable->operands[0];
  SymbolicValues &values = prover.values;
  SmallVector<Term> inputs = {
      values.getByteOffset(load, element, symbol.iteration),
      values.getMask(load.getMask(), element, symbol.iteration)};
  if (load.getOther())
    inputs.push_back(values.get(load.getOther(), element, symbol.iteration));
  return inputs;
}

/// That two runs touch one byte, and what follows from it.
class BlockRaces::Meeting {
public:
  Meeting(BlockRaces &races, Run &first, Run &second);

  /// Whether the two are in one block, or do not meet at all.
  bool isHarmless() {
    return agreement.isContradictory || llvm::all_of(races.ids, [&](Term id) {
             return !id || agreement.isAgreed(id);
           });
  }
  /// For two runs of `store`, a launch condition under which they store the
  /// same bits; null if none is found.
  Term compareBits(Operation *store, Value stored);
  /// That both run, in different blocks.
  Term getRuns();
  /// That they meet as well, given `getCondition`.
  Term getQuestion();
  Term getCondition();

private:
  bool isIndexedAlike();
  void addSameTests();

  BlockRaces &races;
  TermBuilder &terms;
  std::array<Run *, 2> runs;
  std::function<std::optional<SmallVector<Term>>(Term)> getInputs;

public:
  Agreement agreement;
};

/// Whether equal indices, and no others, name the same element. The launcher
/// sees to that for a written argument.
bool BlockRaces::Meeting::isIndexedAlike() {
  Value buffer = runs[0]->buffer, other = runs[1]->buffer;
  if (buffer != other || buffer == getRoot(buffer))
    return buffer == getRoot(buffer) && other == getRoot(other);
  SymbolicValues &values = races.prover.values;
  return isRowMajor(buffer.getType()) &&
         values.getViewOffset(buffer)->isLaunchValue &&
         llvm::all_of(llvm::seq<unsigned>(runs[0]->indices.size()),
                      [&](unsigned d) {
                        return values.getStride(buffer, d)->isLaunchValue;
                      });
}

/// Two blocks that both pass a test such as `pid % n == 0` agree on its term.
void BlockRaces::Meeting::addSameTests() {
  for (const Provisional &a : runs[0]->arithmetic->facts)
    for (const Provisional &b : runs[1]->arithmetic->facts)
      for (Term x : getConjuncts(a.term))
        for (Term y : getConjuncts(b.term))
          if (x->is(Kind::Zero) && y->is(Kind::Zero) && !x->isLaunchValue &&
              dropLaunchPart(x->operands[0]) == dropLaunchPart(y->operands[0]))
            agreement.add({x->operands[0], y->operands[0]},
                          a.proviso & b.proviso);
}

static bool dependsOnBlock(Term term) {
  return hasPart(term, [](Term part) {
    return part->is(Kind::Variable) && part->symbol.role == Role::ProgramId;
  });
}

BlockRaces::Meeting::Meeting(BlockRaces &races, Run &first, Run &second)
    : races(races), terms(races.prover.terms), runs{&first, &second},
      getInputs([&races](Term x) { return races.getInputs(x); }),
      agreement(terms, {&first.arithmetic->bounds, &second.arithmetic->bounds},
                getInputs) {
  auto equate = [&](Term a, Term b) {
    Provisional x = first.arithmetic->simplify(a);
    Provisional y = second.arithmetic->simplify(b);
    LDBG() << "  they meet if " << x.term << " is " << y.term;
    agreement.add({x.term, y.term}, x.proviso & y.proviso);
  };
  if (isIndexedAlike()) {
    for (auto [a, b] : llvm::zip(first.indices, second.indices))
      equate(a, b);
  } else {
    // Every element is aligned to its size, so a small one lies in one large.
    auto getSize = [](Run &run) {
      return getElementBytes(getBufferElement(run.buffer.getType()));
    };
    Int size(std::max(getSize(first), getSize(second)));
    equate(quotient(first.address, size), quotient(second.address, size));
  }
  addSameTests();
  for (unsigned step = 1; !isHarmless() && budgets::digitSplits.allows(step) &&
                          agreement.advance(dependsOnBlock);
       ++step)
    ;
}

Term BlockRaces::Meeting::compareBits(Operation *store, Value stored) {
  SymbolicValues &values = races.prover.values;
  Agreement all = agreement;
  if (auto splat = stored.getDefiningOp<SplatOp>())
    stored = splat.getSource();
  for (unsigned step = 1; budgets::digitSplits.allows(step) &&
                          all.advance([](Term) { return true; });
       ++step)
    ;
  if (isTile(stored.getType()) &&
      !all.isAgreed(values.getAnyElement(stored.getType())))
    return {};

  // All that the value is made from must be the same in both. What is agreed
  // holds in the store's own iteration, but a value that a loop carries to it
  // is made in earlier ones. So each source comes with that loop, if any.
  Term condition = all.condition;
  SetVector<std::pair<Value, Operation *>> sources;
  sources.insert({stored, nullptr});
  for (size_t i = 0; i < sources.size(); ++i) {
    auto [value, carrier] = sources[i];
    Operation *op = value.getDefiningOp();
    Operation *owner = op ? op : value.getParentBlock()->getParentOp();
    if (isa<FuncOp>(owner))
      continue;
    if (carrier && !carrier->isAncestor(owner))
      carrier = nullptr;
    if (!carrier && value.getType().isInteger()) {
      auto [term, proviso] = runs[0]->arithmetic->simplify(values.get(value));
      if (all.isAgreed(term)) {
        condition = condition & proviso;
        continue;
      }
    }
    if (auto load = dyn_cast<LoadOp>(owner); load && load.getIsVolatile())
      return {};
    if (isa<LoadOp, DescriptorLoadOp>(owner)
            ? !races.isConstantMemory(getTouches(owner)[0].operand)
            : isa<ProgramIdOp>(owner) ||
                  (!owner->getNumRegions() && !isPure(owner)))
      return {};
    if (!carrier && isLoop(owner) && owner->isAncestor(store)) {
      if (!all.isAgreed(values.getIterationCount(owner, nullptr)))
        return {};
      carrier = owner;
    }
    for (Value operand : owner->getOperands())
      sources.insert({operand, carrier});
    for (Region &region : owner->getRegions())
      for (Block &block : region)
        for (Value operand : block.getTerminator()->getOperands())
          sources.insert({operand, carrier});
  }
  return condition;
}

Term BlockRaces::Meeting::getRuns() {
  std::array<Term, 2> facts;
  for (auto [run, all] : llvm::zip(runs, facts)) {
    all = run->facts;
    for (const Provisional &fact : run->arithmetic->facts)
      all = all & fact.term;
  }
  SmallVector<Term> differences;
  for (Term id : races.ids)
    if (id && !agreement.isAgreed(id))
      differences.push_back(~equal(id, races.mirror(id)));
  return facts[0] & races.mirror(facts[1]) & terms.any(differences);
}

Term BlockRaces::Meeting::getQuestion() {
  Term question = getRuns();
  for (auto [a, b] : agreement.getEquations())
    question = question & equal(a, races.mirror(b));
  // What is agreed on by its parts needs saying only of loads.
  for (Term variable : getVariables(runs[0]->facts))
    if (variable->hasData && agreement.isAgreed(variable))
      question = question & equal(variable, races.mirror(variable));
  return question;
}

Term BlockRaces::Meeting::getCondition() {
  Term condition = agreement.condition;
  for (Run *run : runs)
    for (const Provisional &fact : run->arithmetic->facts)
      condition = condition & fact.proviso;
  return condition;
}

static Value getStored(Operation *op) {
  if (auto store = dyn_cast<StoreOp>(op))
    return store.getValue();
  auto box = dyn_cast<DescriptorStoreOp>(op);
  return box ? box.getValue() : Value();
}

/// The one number that fills `value`, if it is a constant.
static Attribute getFill(Value value) {
  if (auto splat = value.getDefiningOp<SplatOp>())
    value = splat.getSource();
  Attribute constant;
  if (!matchPattern(value, m_Constant(&constant)))
    return {};
  auto tile = dyn_cast<DenseElementsAttr>(constant);
  return !tile            ? constant
         : tile.isSplat() ? tile.getSplatValue<Attribute>()
                          : Attribute();
}

/// That no size in `condition` is trivial. A check that only an empty launch,
/// or one of a single block, could meet would prove anything.
static Term isOrdinaryLaunch(Term condition) {
  Term ordinary = condition->builder->truth(true);
  for (Term variable : getVariables(condition))
    if (variable->range.high >= 2)
      ordinary = ordinary & notNegative(variable - 2);
  return ordinary;
}

Term BlockRaces::separate(Operation *first, Operation *second) {
  Value stored = getStored(first), other = getStored(second);
  if (stored && other && getFill(stored) && getFill(stored) == getFill(other))
    return prover.terms.truth(true);
  Run &a = getRun(first), &b = getRun(second);
  if (Term condition = known.lookup({&a, &b}))
    return condition;
  LDBG() << first->getLoc() << " and " << second->getLoc();
  Meeting meeting(*this, a, b);
  auto canBeMet = [&](Term condition, Term besides) {
    return keepIfCheckable(condition) &&
           !prover.solver.refutes(condition & isOrdinaryLaunch(condition) &
                                  besides);
  };
  Term always = prover.terms.truth(true), apart = meeting.agreement.apart;
  if (meeting.isHarmless()) {
    Term condition = meeting.agreement.condition | apart;
    LDBG() << "  they are in one block if " << condition;
    return canBeMet(condition, always) ? known[{&a, &b}] = condition : Term();
  }
  if (stored && first == second)
    if (Term same = meeting.compareBits(first, stored); canBeMet(same, always))
      return same;

  Term question = meeting.getQuestion();
  Decision decision = prover.solver.decide(question, Effort::Brief);
  if (ProofTrace *trace = ProofTrace::getCurrent())
    trace->explainQuestion({a.point, b.point}, question, question, decision);
  if (Term condition = meeting.getCondition() | apart;
      decision.isNever() && canBeMet(condition, always))
    return known[{&a, &b}] = condition;
  return canBeMet(apart, meeting.getRuns()) ? known[{&a, &b}] = apart : Term();
}

std::optional<RaceWitness> BlockRaces::findWitness(Operation *first,
                                                   Operation *second) {
  Run &a = getRun(first), &b = getRun(second);
  Meeting meeting(*this, a, b);
  // Where the digits need a check that no ordinary launch meets, it is left
  // out.
  Term question = meeting.getQuestion() & meeting.getCondition();
  if (meeting.isHarmless()) {
    SmallVector<Term> differences;
    for (Term id : ids)
      if (id)
        differences.push_back(~equal(id, mirror(id)));
    question = a.facts & mirror(b.facts) & prover.terms.any(differences) &
               equal(a.address, mirror(b.address));
  }
  Decision decision = prover.solver.decide(question, Effort::Brief);
  if (decision.answer != Answer::Possible)
    return std::nullopt;
  Term subject = mirror(b.address) - a.address * 3;
  SmallVector<Term> wishes;
  for (Term variable : getVariables(subject))
    if (variable->isLaunchValue)
      wishes.push_back(notNegative(variable - 1));
  Valuation example =
      prover.findPlainExample(question, std::move(decision.example), wishes);

  RaceWitness witness = {};
  for (auto [axis, id] : llvm::enumerate(ids)) {
    witness.blocks[0][axis] = id ? int64_t(example.evaluate(id)) : 0;
    witness.blocks[1][axis] = id ? int64_t(example.evaluate(mirror(id))) : 0;
  }
  for (Term index : a.indices)
    witness.indices.push_back(example.evaluate(index));
  for (Term term : {subject, a.enabled, mirror(b.enabled)})
    for (Term variable : getVariables(term))
      if (Role role = variable->symbol.role;
          role == Role::Argument || role >= Role::IterationCount)
        for (const std::string &clause : describeExample(variable, example))
          if (!llvm::is_contained(witness.clauses, clause))
            witness.clauses.push_back(clause);
  return witness;
}
