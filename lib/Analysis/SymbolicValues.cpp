//===- SymbolicValues.cpp - The term of each integer value ----------------===//

#include "kernel/Analysis/SymbolicValues.h"
#include "kernel/Analysis/VaryingBits.h"

#include "SymbolicOrigins.h"
#include "kernel/Analysis/Budgets.h"
#include "kernel/Analysis/Exchanges.h"
#include "kernel/Analysis/Loops.h"
#include "kernel/Analysis/TermWalks.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Dialect/RaceVerdicts.h"

#include "llvm/ADT/TypeSwitch.h"

#include <bit>

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;
using Role = Symbol::Role;
using Dimension = Symbol::Dimension;

static unsigned getWidth(Value value) {
  return getElementTypeOrSelf(value).getIntOrFloatBitWidth();
}

SymbolicValues::SymbolicValues(FuncOp kernel, TermBuilder &terms,
                               Options options)
    : kernel(kernel), terms(terms), options(options) {
  // The first round settles the extents' ranges, and so the signs that the
  // conditions of the second depend on.
  learnLaunchRanges();
  learnLaunchRanges();
}

/// The variable x and the constant c, if `term` is x % c or the signed x % c.
static std::optional<std::pair<Term, Int>> matchRemainder(Term term) {
  if (term->is(Kind::Choose)) {
    auto match = matchRemainder(term->operands[1]);
    if (match && term->operands[0] == notNegative(match->first) &&
        term->operands[2] == -remainder(-match->first, match->second))
      return match;
  } else if (term->is(Kind::Remainder) && term->operands[1]->isConstant() &&
             term->operands[0]->is(Kind::Variable)) {
    return std::pair(term->operands[0], term->operands[1]->constant);
  }
  return std::nullopt;
}

void SymbolicValues::learnLaunchRanges() {
  SmallVector<Term> conditions;
  for (RequireOp require : kernel.getOps<RequireOp>())
    if (!require->hasAttr(separatesAttrName))
      llvm::append_range(conditions, getConjuncts(get(require.getCondition())));

  auto narrow = [&](Term variable, const Interval &range, const Int &divisor) {
    if (!variable->is(Kind::Variable) || !variable->isLaunchValue)
      return;
    Refinement &old =
        refinements
            .try_emplace(variable->symbol, variable->range, variable->divisor)
            .first->second;
    Refinement both = {{std::max(old.range.low, range.low),
                        std::min(old.range.high, range.high)},
                       lcm(old.divisor, divisor)};
    // Requires that contradict each other stay facts, and prove anything.
    if (ceilDiv(both.range.low, both.divisor) * both.divisor <= both.range.high)
      old = both;
  };
  for (Term condition : conditions) {
    if (!condition->is(Kind::NotNegative) && !condition->is(Kind::Zero))
      continue;
    Polynomial x(condition->operands[0]);
    if (x.monomials.size() != 1)
      continue;
    auto [factor, sign] = x.monomials[0];
    Int bound = -x.constant * sign;
    if (condition->is(Kind::NotNegative))
      narrow(factor,
             sign > 0 ? Interval{bound, factor->range.high}
                      : Interval{factor->range.low, bound},
             Int(1));
    else if (auto match = matchRemainder(factor); match && bound == 0)
      narrow(match->first, match->first->range, match->second);
    else
      narrow(factor, {bound, bound}, Int(1));
  }
  known.clear();
}

Term SymbolicValues::getLaunchValue(const Symbol &symbol,
                                    const Interval &range) {
  auto refined = refinements.find(symbol);
  if (refined == refinements.end())
    return terms.variable(symbol, range, {});
  return terms.variable(symbol, refined->second.range,
                        {.divisor = refined->second.divisor});
}

const LoopIteration *
SymbolicValues::getLoopIteration(Operation *loop, LoopIteration::When when,
                                 const LoopIteration *outer) {
  while (outer && !outer->loop->isProperAncestor(loop))
    outer = outer->outer;
  return &*loopIterations.insert({loop, when, outer}).first;
}

Term SymbolicValues::get(Value value, Term element,
                         const LoopIteration *iteration) {
  while (iteration && !isDefinedInside(value, iteration->loop))
    iteration = iteration->outer;
  Request request = {value, isTile(value.getType()) ? element : Term(),
                     iteration};
  if (depth > 0)
    return evaluate(request);
  SmallVector<Request> pending = {request};
  Term result;
  while (!pending.empty()) {
    result = evaluate(pending.back());
    if (missing)
      pending.push_back(*std::exchange(missing, std::nullopt));
    else
      pending.pop_back();
  }
  return result;
}

Term SymbolicValues::evaluate(const Request &request) {
  Key key = {request.value, request.element, request.iteration};
  if (Term term = known.lookup(key))
    return term;
  constexpr unsigned deepestRecursion = 100;
  if (!missing && depth == deepestRecursion)
    missing = request;
  if (missing)
    return getUnknown(request);

  ++depth;
  Term term;
  // Each pick from a tile would retrace its whole history, at a new position.
  if (request.element && request.element->hasData) {
    Term any = get(request.value, getAnyElement(request.value.getType()),
                   request.iteration);
    bool isCut = any->is(Kind::Variable) && any->symbol.role == Role::Data &&
                 any->symbol.value == request.value;
    if (isCut || !budgets::pickedDepth.allows(any->depth))
      term = any->isCondition() ? getUnknown(request)
                                : getUnknown(request, any->range, any->divisor);
  }
  if (!term)
    term = budgets::terms.allows(terms.size()) ? compute(request)
                                               : getUnknown(request);
  --depth;
  // A value whose term is too large keeps only its range and divisor.
  if (!budgets::termDepth.allows(term->depth) ||
      !budgets::termWidth.allows(term->operands.size()) ||
      !budgets::termDegree.allows(term->degree))
    term = term->isCondition()
               ? getUnknown(request)
               : getUnknown(request, term->range, term->divisor);
  if (!missing)
    known[key] = term;
  return term;
}

Term SymbolicValues::getInteger(Value value, Term element,
                                const LoopIteration *iteration) {
  Term term = get(value, element, iteration);
  return term->isCondition()
             ? choose(term, terms.constant(-1), terms.constant(0))
             : term;
}

Term SymbolicValues::getMask(Value mask, Term element,
                             const LoopIteration *iteration) {
  return mask ? get(mask, element, iteration) : terms.truth(true);
}

Term SymbolicValues::getUnknown(const Request &request, const Interval &range,
                                const Int &divisor, Symbol::Quantity quantity) {
  return terms.variable(
      {Role::Data, request.value, nullptr, quantity, request.iteration}, range,
      {request.element, divisor});
}

Term SymbolicValues::getUnknown(const Request &request) {
  unsigned bits = getWidth(request.value);
  Term unknown = getUnknown(request, Interval::ofSigned(bits));
  return bits == 1 ? ~notNegative(unknown) : unknown;
}

Term SymbolicValues::getDigit(unsigned low, unsigned bits, unsigned group) {
  Symbol symbol = {.role = Role::Element,
                   .detail = Symbol::Digit{low, bits, group}};
  return terms.variable(symbol, {Int(0), powerOfTwo(bits) - 1},
                        {.elementBits = lowOnes(bits) << low});
}

Term SymbolicValues::getAnyElement(Type type, unsigned group) {
  Term element = terms.constant(0);
  unsigned low = 0;
  for (int64_t extent : llvm::reverse(getTileShape(type))) {
    unsigned bits = llvm::Log2_64(extent);
    element = element + getDigit(low, bits, group) * powerOfTwo(low);
    low += bits;
  }
  return element;
}

Term SymbolicValues::mapElement(Term element, const LinearMap &map) {
  Term image = terms.constant(0);
  ArrayRef<uint32_t> bases = map.getBases();
  for (unsigned low = 0, end = 1; low < bases.size(); low = end++) {
    while (end < bases.size() && bases[end] == 2 * bases[end - 1])
      ++end;
    if (bases[low])
      image = image + remainder(quotient(element, powerOfTwo(low)),
                                powerOfTwo(end - low)) *
                          int64_t(bases[low]);
  }
  return image;
}

Term SymbolicValues::getExtent(Value buffer, unsigned dimension,
                               const LoopIteration *iteration) {
  ArrayRef<int64_t> shape = getBufferShape(buffer.getType());
  if (ShapedType::isStatic(shape[dimension]))
    return terms.constant(shape[dimension]);
  if (Value given = getGivenExtent(buffer, dimension))
    return get(given, {}, iteration);
  return getLaunchValue({Role::Extent, buffer, nullptr, Dimension{dimension}},
                        Interval::of(0, INT64_MAX));
}

Term SymbolicValues::getStride(Value buffer, unsigned dimension,
                               const LoopIteration *iteration) {
  SmallVector<int64_t> strides = getBufferStrides(buffer.getType());
  if (ShapedType::isStatic(strides[dimension]))
    return terms.constant(strides[dimension]);
  if (isRowMajor(buffer.getType()))
    return getStride(buffer, dimension + 1, iteration) *
           getExtent(buffer, dimension + 1, iteration);
  if (Value given = getGivenStride(buffer, dimension))
    return get(given, {}, iteration);
  return getLaunchValue({Role::Stride, buffer, nullptr, Dimension{dimension}},
                        Interval::of(0, INT64_MAX));
}

Term SymbolicValues::getViewOffset(Value buffer,
                                   const LoopIteration *iteration) {
  Term offset = terms.constant(0);
  while (auto view = buffer.getDefiningOp<ViewOp>()) {
    buffer = view.getSource();
    offset = offset + get(view.getOffset(), {}, iteration) *
                          getElementBytes(getBufferElement(buffer.getType()));
  }
  return offset;
}

Term SymbolicValues::getByteOffset(AccessOp access, Term element,
                                   const LoopIteration *iteration) {
  Value buffer = getBuffer(access);
  Term position = terms.constant(0);
  for (auto [dimension, index] : llvm::enumerate(getIndices(access)))
    position = position + get(index, element, iteration) *
                              getStride(buffer, dimension, iteration);
  return getViewOffset(buffer, iteration) +
         position * getElementBytes(getBufferElement(buffer.getType()));
}

Term SymbolicValues::computeConstant(const Request &request) {
  Attribute attribute =
      request.value.getDefiningOp<arith::ConstantOp>().getValue();
  auto convert = [&](const APInt &value) {
    if (value.getBitWidth() == 1)
      return terms.truth(value.isOne());
    return terms.constant(Int(value));
  };
  if (auto scalar = dyn_cast<IntegerAttr>(attribute))
    return convert(scalar.getValue());
  auto dense = dyn_cast<DenseIntElementsAttr>(attribute);
  if (dense && dense.isSplat())
    return convert(dense.getSplatValue<APInt>());
  if (!dense)
    return getUnknown(request);

  // A table is a sum of steps where it changes slope seldom enough.
  SmallVector<Int> table;
  for (const APInt &entry : dense)
    table.emplace_back(entry);
  Term term = terms.constant(table[0]);
  Int slope, divisor = abs(table[0]);
  size_t bends = 0;
  for (size_t i = 1; i < table.size(); ++i) {
    divisor = gcd(divisor, abs(table[i]));
    Int bend = table[i] - table[i - 1] - slope;
    slope += bend;
    if (bend != 0 && ++bends <= budgets::tableBends.limit)
      term =
          term +
          maximum(request.element - int64_t(i - 1), terms.constant(0)) * bend;
  }
  auto [low, high] = std::minmax_element(table.begin(), table.end());
  if (!budgets::tableBends.allows(bends))
    term = getUnknown(request, {*low, *high}, divisor);
  term = minimum(maximum(term, terms.constant(*low)), terms.constant(*high));
  return getWidth(request.value) == 1 ? ~notNegative(term) : term;
}

Term SymbolicValues::computeArgument(const Request &request) {
  auto argument = cast<BlockArgument>(request.value);
  Operation *owner = argument.getOwner()->getParentOp();
  if (isLoop(owner))
    return computeCarried(request);
  if (owner != kernel)
    return getUnknown(request);
  unsigned bits = getWidth(argument);
  Term term =
      getLaunchValue({Role::Argument, argument}, Interval::ofSigned(bits));
  return bits == 1 ? ~notNegative(term) : term;
}

/// The first element of `load` that is sure to read what `element` does.
static Term getFirstAlike(LoadOp load, Term element, SymbolicValues &values) {
  if (!element)
    return element;
  uint32_t all = getElementCount(load.getType()) - 1;
  uint32_t varying = findVaryingBits(load, values);
  SmallVector<uint32_t, 10> bases = splitBits(all);
  for (uint32_t &basis : bases)
    basis &= varying;
  return varying == all ? element
                        : values.mapElement(element, LinearMap(bases));
}

Term SymbolicValues::compute(const Request &request) {
  auto result = dyn_cast<OpResult>(request.value);
  if (!result)
    return computeArgument(request);
  Term element = request.element;
  const LoopIteration *iteration = request.iteration;
  auto at = [&](Value value) { return get(value, element, iteration); };
  auto getGridSize = [&](GridAxis axis) {
    return getLaunchValue(
        {.role = Role::GridSize, .detail = Dimension{unsigned(axis)}},
        Interval::of(1, axis == GridAxis::X ? INT32_MAX : 65535));
  };
  auto getFinal = [&](Operation *loop, Value value) {
    return get(value, element,
               getLoopIteration(loop, LoopIteration::When::Final, iteration));
  };
  auto getZero = [&] {
    return isBooleans(result.getType()) ? terms.truth(false)
                                        : terms.constant(0);
  };
  unsigned position = result.getResultNumber();

  Term term =
      TypeSwitch<Operation *, Term>(result.getOwner())
          .Case([&](arith::ConstantOp) { return computeConstant(request); })
          .Case([&](IotaOp) { return element; })
          .Case<SplatOp, ReshapeOp, ConvertLayoutOp>(
              [&](auto op) { return at(op.getSource()); })
          .Case<BroadcastOp, TransposeOp>([&](auto op) {
            return get(op.getSource(),
                       mapElement(element, getOperandElements(op)), iteration);
          })
          .Case([&](NumProgramsOp op) { return getGridSize(op.getAxis()); })
          .Case([&](ProgramIdOp op) {
            Term last = getGridSize(op.getAxis()) - 1;
            return terms.variable({.role = Role::ProgramId,
                                   .detail = Dimension{unsigned(op.getAxis())}},
                                  {Int(0), last->range.high}, {.limit = last});
          })
          .Case([&](DimOp op) {
            return wrap(getExtent(op.getBuffer(), op.getDimension(), iteration),
                        getWidth(result));
          })
          .Case([&](StrideOp op) {
            return wrap(getStride(op.getBuffer(), op.getDimension(), iteration),
                        getWidth(result));
          })
          .Case([&](ExpandedScanOp op) { return at(op.getComputed()); })
          .Case([&](LoadOp op) {
            if (Value exchanged = getExchangedValue(op))
              return at(exchanged);
            Term other = op.getOther() ? at(op.getOther()) : getZero();
            auto pick = [&](const Interval &range) {
              return getUnknown(request, range, Int(1),
                                Symbol::Quantity::PickedPosition);
            };
            Term read =
                getStagedElement(op, element, iteration, other, pick, *this);
            if (!read) {
              std::optional<Interval> range = getStagedRange(op, *this);
              Request first = {op, getFirstAlike(op, element, *this),
                               iteration};
              read = range ? getUnknown(first, *range) : getUnknown(first);
            }
            return choose(getMask(op.getMask(), element, iteration), read,
                          other);
          })
          .Case([&](AtomicOp op) {
            return choose(getMask(op.getMask(), element, iteration),
                          getUnknown(request), getZero());
          })
          .Case<arith::FPToSIOp, arith::FPToUIOp>([&](Operation *op) {
            if (getWidth(result) == 1)
              return Term();
            Term whole = getUnknown(request, getConvertedRange(op, *this));
            Term most =
                isa<arith::FPToSIOp>(op)
                    ? getCeiling(op->getOperand(0), element, iteration, *this)
                    : Term();
            // NaN becomes zero.
            return most ? minimum(whole, maximum(most, terms.constant(0)))
                        : whole;
          })
          .Case<ReduceOp, ScanOp>(
              [&](Operation *) { return computeCollective(request); })
          .Case([&](scf::IfOp op) {
            return choose(at(op.getCondition()),
                          at(op.thenYield().getOperand(position)),
                          at(op.elseYield().getOperand(position)));
          })
          .Case([&](scf::ForOp op) {
            return getFinal(op, op.getRegionIterArgs()[position]);
          })
          .Case([&](scf::WhileOp op) {
            return getFinal(op, op.getConditionOp().getArgs()[position]);
          })
          .Default([&](Operation *op) -> Term {
            if (!isElementwise(op) ||
                !llvm::all_of(op->getOperandTypes(), [](Type type) {
                  return getElementTypeOrSelf(type).isInteger();
                }))
              return {};
            return computeElementwise(
                result, llvm::map_to_vector(op->getOperands(), at),
                [&](const Interval &range) {
                  return getUnknown(request, range, Int(1),
                                    Symbol::Quantity::BitCount);
                });
          });
  return term ? term : getUnknown(request);
}
