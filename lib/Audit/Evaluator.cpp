//===- Evaluator.cpp - The value of a term in a concrete run --------------===//

#include "Evaluator.h"

#include "kernel/Analysis/TermPrinter.h"
#include "kernel/Analysis/TermWalks.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Diagnostics.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::kernel;
using namespace mlir::kernel::audit;
using Kind = TermNode::Kind;
using Quantity = Symbol::Quantity;
using Role = Symbol::Role;

static Int toInt(const APInt &element) {
  return element.isSignedIntN(64) ? Int(element.getSExtValue()) : Int(element);
}

Int audit::readAs(Term term, const APInt &element) {
  return term->isCondition() ? Int(element.isOne()) : toInt(element);
}

/// In two's complement, wide enough for `value` and for `bits` bits.
static APInt toBits(const Int &value, unsigned bits) {
  if (value >= INT64_MIN && value <= INT64_MAX)
    return APInt(64, int64_t(value), /*isSigned=*/true).sext(bits);
  return {bits, spell(value), 10};
}

static Int applyBitwise(Kind kind, const Int &a, const Int &b) {
  unsigned bits = 64;
  for (Int half(INT64_MAX); abs(a) > half || abs(b) > half; half *= half)
    bits *= 2;
  APInt x = toBits(a, bits), y = toBits(b, bits);
  return toInt(kind == Kind::BitAnd  ? x & y
               : kind == Kind::BitOr ? x | y
                                     : x ^ y);
}

static Int wrapTo(const Int &value, int64_t bits) {
  if (bits <= 64 && value >= INT64_MIN && value <= INT64_MAX)
    return Int(llvm::SignExtend64(uint64_t(int64_t(value)), unsigned(bits)));
  Int half(APInt::getOneBitSet(bits + 1, bits - 1));
  return mod(value + half, half * 2) - half;
}

/// The meanings that Term.h gives, written without the code that it tests.
static Int apply(Term term, ArrayRef<Int> x) {
  switch (term->kind) {
  case Kind::Sum: {
    Int total = term->constant;
    for (auto [operand, coefficient] : llvm::zip(x, term->coefficients))
      total += operand * coefficient;
    return total;
  }
  case Kind::Product: {
    Int total(1);
    for (const Int &operand : x)
      total *= operand;
    return total;
  }
  case Kind::Quotient:
    return x[1] > 0 ? (x[0] - mod(x[0], x[1])) / x[1] : Int(0);
  case Kind::Remainder:
    return x[1] > 0 ? mod(x[0], x[1]) : x[0];
  case Kind::Wrap:
    return wrapTo(x[0], int64_t(term->constant));
  case Kind::Min:
    return *llvm::min_element(x);
  case Kind::Max:
    return *llvm::max_element(x);
  case Kind::Choose:
    return x[0] != 0 ? x[1] : x[2];
  case Kind::BitAnd:
  case Kind::BitOr:
  case Kind::BitXor:
    return applyBitwise(term->kind, x[0], x[1]);
  case Kind::NotNegative:
    return Int(x[0] >= 0);
  case Kind::Zero:
  case Kind::Not:
    return Int(x[0] == 0);
  case Kind::All:
    return Int(!llvm::is_contained(x, Int(0)));
  case Kind::Variable:
    break;
  }
  llvm_unreachable("a variable is read, not computed");
}

static bool isInRange(Term term, const Int &value) {
  return term->range.low <= value && value <= term->range.high;
}

static bool isMultiple(Term term, const Int &value) {
  return term->divisor == 0 ? value == 0 : value % term->divisor == 0;
}

static bool admits(Term term, const Int &value) {
  return isInRange(term, value) && isMultiple(term, value);
}

/// `value` if the variable can have it, and otherwise one that it can.
static Evaluation makeArbitrary(Term variable, const Int &value = Int(0)) {
  if (admits(variable, value))
    return {value, true};
  Int step = std::max(variable->divisor, Int(1));
  return {ceilDiv(variable->range.low, step) * step, true};
}

void Evaluator::moveTo(Location place) {
  location = place;
  scalarEpoch = ++epoch;
}

void Evaluator::setElement(uint32_t number) {
  element = number;
  ++epoch;
}

void Evaluator::set(Term variable, const Int &value) {
  remember(variable, {value});
}

const Evaluation *Evaluator::find(Term term) const {
  if (term->id >= known.size())
    return nullptr;
  const Entry &entry = known[term->id];
  return entry.epoch >= (term->elementBits ? epoch : scalarEpoch)
             ? &entry.evaluation
             : nullptr;
}

void Evaluator::remember(Term term, const Evaluation &evaluation) {
  if (term->id >= known.size())
    known.resize(values.getTerms().size());
  known[term->id] = {evaluation, epoch};
}

Evaluation Evaluator::evaluate(Term term) {
  if (const Evaluation *evaluation = find(term))
    return *evaluation;
  Evaluation evaluation = term->is(Kind::Variable) ? read(term) : compute(term);
  remember(term, evaluation);
  checkClaims(term, evaluation);
  return evaluation;
}

/// Both arms of a choice are evaluated, since ranges hold for any values.
Evaluation Evaluator::compute(Term term) {
  SmallVector<Int, 4> operands;
  bool isArbitrary = false, isSurelyFalse = false;
  for (Term operand : term->operands) {
    Evaluation part = evaluate(operand);
    bool isSkipped = term->is(Kind::Choose) && !operands.empty() &&
                     (operands[0] != 0) != (operands.size() == 1);
    isArbitrary |= part.isArbitrary && !isSkipped;
    isSurelyFalse |=
        term->is(Kind::All) && !part.isArbitrary && part.value == 0;
    operands.push_back(std::move(part.value));
  }
  return {apply(term, operands), isArbitrary && !isSurelyFalse};
}

void Evaluator::checkClaims(Term term, const Evaluation &evaluation) {
  const Int &value = evaluation.value;
  auto refute = [&](Belief belief, const std::string &claim) {
    report(belief, "a term is " + claim, "it is " + spell(value), term);
  };
  if (!isInRange(term, value))
    refute(Belief::Range,
           "from " + spell(term->range.low) + " to " + spell(term->range.high));
  if (!isMultiple(term, value))
    refute(Belief::Divisor, "a multiple of " + spell(term->divisor));
  if (!term->limit || evaluation.isArbitrary)
    return;
  if (Evaluation limit = evaluate(term->limit);
      !limit.isArbitrary && value > limit.value)
    refute(Belief::Limit, "at most " + spell(term->limit) + ", which is " +
                              spell(limit.value));
}

Evaluation Evaluator::read(Term variable) {
  const Symbol &symbol = variable->symbol;
  switch (symbol.role) {
  case Role::Argument:
    return {toInt(run.get(symbol.value, 0))};
  case Role::Extent:
    return {Int(run.findBuffer(symbol.value)->extents[symbol.getDimension()])};
  case Role::Stride:
    return {Int(run.findBuffer(symbol.value)->strides[symbol.getDimension()])};
  case Role::GridSize:
    return {Int(run.launch.grid[symbol.getDimension()])};
  case Role::ProgramId:
    return {Int(run.block[symbol.getDimension()])};
  case Role::Element:
    return {Int(variable->elementBits
                    ? (element & variable->elementBits) >>
                          llvm::countr_zero(variable->elementBits)
                    : 0)};
  case Role::IterationCount: {
    // Once a counted loop has ended, terms compute its count.
    bool isMeant = isa<scf::WhileOp>(symbol.op)
                       ? run.isCurrent(symbol.op)
                       : llvm::any_of(run.getLoops(), [&](Iteration running) {
                           return running.loop == symbol.op;
                         });
    return isMeant ? Evaluation{Int(run.getIterations(symbol.op))}
                   : makeArbitrary(variable);
  }
  case Role::Carried:
  case Role::Data:
    return readData(variable);
  }
  llvm_unreachable("every role is handled");
}

Evaluation Evaluator::readData(Term variable) {
  Value value = variable->symbol.value;
  const Tile *tile = run.find(value);
  Evaluation where = variable->operands.empty()
                         ? Evaluation()
                         : evaluate(variable->operands[0]);
  if (!tile || where.value < 0 || where.value >= int64_t(tile->size()))
    return makeArbitrary(variable);
  auto at = int64_t(where.value);
  bool isMeant = run.isCurrent(value) && !where.isArbitrary;

  auto quantity = std::get<Quantity>(variable->symbol.detail);
  std::optional<Int> found = toInt((*tile)[at]);
  // A collective's inputs may have moved on since it last ran.
  if (quantity != Quantity::Value &&
      (isMeant || quantity == Quantity::BitCount))
    found = findHidden(cast<OpResult>(value), quantity, at);
  if (!found)
    return makeArbitrary(variable);
  return isMeant ? Evaluation{*found} : makeArbitrary(variable, *found);
}

const Evaluator::Line &Evaluator::getLine(OpResult result, int64_t first,
                                          int64_t pitch, int64_t length) {
  Line &line = lines[{result, first}];
  if (line.time == run.getTime(result))
    return line;
  line = {run.getTime(result), {}, {Int(0)}};
  const Tile &input =
      run.get(result.getOwner()->getOperand(result.getResultNumber()));
  for (int64_t i : llvm::seq(length)) {
    line.inputs.push_back(toInt(input[first + i * pitch]));
    line.sums.push_back(line.sums.back() + line.inputs.back());
  }
  line.least = llvm::min_element(line.inputs) - line.inputs.begin();
  line.greatest = llvm::max_element(line.inputs) - line.inputs.begin();
  return line;
}

/// Which enabled element of the last store to its buffer has the value that
/// `load` gave; one past the end if none has, which the term reads as zero.
static Int findStored(LoadOp load, const Int &value, const Interpreter &run) {
  StoreOp last;
  getBuffer(load).getParentBlock()->walk([&](StoreOp store) {
    if (getBuffer(store) == getBuffer(load))
      last = store;
  });
  int64_t count = getElementCount(last.getValue().getType()), at = 0;
  while (at < count &&
         (toInt(run.get(last.getValue(), at)) != value ||
          (last.getMask() && run.get(last.getMask(), at).isZero())))
    ++at;
  return Int(at);
}

std::optional<Int> Evaluator::findHidden(OpResult result, Quantity quantity,
                                         int64_t at) {
  Operation *op = result.getOwner();
  Int own = toInt(run.get(result, at));
  if (auto load = dyn_cast<LoadOp>(op))
    return findStored(load, own, run);
  auto scan = dyn_cast<ScanOp>(op);
  if (!scan && !isa<ReduceOp>(op)) {
    bool counts =
        quantity == Quantity::BitCount &&
        (isa<math::CtPopOp>(op) || own != run.get(result, at).getBitWidth());
    return counts ? std::optional(own) : std::nullopt;
  }

  ArrayRef<int64_t> shape = getTileShape(op->getOperand(0).getType());
  uint64_t axis = scan ? scan.getAxis() : cast<ReduceOp>(op).getAxis();
  int64_t length = shape[axis];
  int64_t pitch = ShapedType::getNumElements(shape.drop_front(axis + 1));
  int64_t outer = at / (scan ? pitch * length : pitch);
  const Line &line =
      getLine(result, outer * pitch * length + at % pitch, pitch, length);
  switch (quantity) {
  case Quantity::LeastInput:
    return line.inputs[line.least];
  case Quantity::LeastPosition:
    return Int(line.least);
  case Quantity::GreatestInput:
    return line.inputs[line.greatest];
  case Quantity::GreatestPosition:
    return Int(line.greatest);
  case Quantity::ExactSum: {
    if (!scan)
      return line.sums.back();
    int64_t position = at / pitch % length;
    return scan.getReverse() ? line.sums.back() - line.sums[position + 1]
                             : line.sums[position];
  }
  case Quantity::PickedPosition: {
    for (int64_t position : {line.least, line.greatest})
      if (line.inputs[position] == own)
        return Int(position);
    const Int *picked = llvm::find(line.inputs, own);
    if (picked != line.inputs.end())
      return Int(picked - line.inputs.begin());
    findings.add({Belief::Symbol, op->getLoc(),
                  "this " + op->getName().getStringRef().str() +
                      " picks one of its inputs",
                  "none is the " + spell(own) + " that it has in " +
                      describeElement(result.getType(), at)},
                 run);
    break;
  }
  case Quantity::Value:
  case Quantity::BitCount:
  case Quantity::EitherOutcome:
    break;
  }
  return std::nullopt;
}

void Evaluator::report(Belief belief, std::string claim, std::string truth,
                       Term term) {
  if (findings.has(belief))
    return;
  Finding finding = {belief, *location, std::move(claim), std::move(truth)};
  TermPrinter printer;
  finding.notes.emplace_back(*location, "the term is " + printer.print(term));
  SmallVector<std::string> clauses;
  constexpr size_t mostClauses = 16;
  for (Term variable : getVariables(term))
    if (const Evaluation *evaluation = find(variable);
        evaluation && clauses.size() < mostClauses)
      clauses.push_back(printer.print(variable) + " is " +
                        spell(evaluation->value));
  for (const std::string &definition : printer.getDefinitions())
    finding.notes.emplace_back(*location, "with " + definition);
  if (!clauses.empty())
    finding.notes.emplace_back(*location, "where " + llvm::join(clauses, ", "));
  findings.add(finding, run);
}
