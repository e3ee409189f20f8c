//===- Coverage.cpp - Which positions of a shared buffer a write reaches --===//

#include "Coverage.h"

#include "kernel/Analysis/Loops.h"
#include "kernel/Dialect/Buffers.h"

using namespace mlir;
using namespace mlir::kernel;
using Role = Symbol::Role;

Positions::Positions(Prover &prover, LocalAllocOp buffer, int64_t unit)
    : prover(prover), unit(unit) {
  any = prover.terms.variable(
      {.role = Role::Element, .value = buffer},
      Interval::of(0, llvm::divideCeil(getSharedBytes(buffer.getType()), unit) -
                          1),
      {});
}

Term Positions::getTouched(AccessOp access, const Point &point,
                           unsigned group) {
  int64_t size = getElementBytes(getBufferElement(getBuffer(access).getType()));
  return quotient(prover.values.getByteOffset(access, point.element,
                                              point.iteration),
                  Int(unit)) +
         prover.values.getDigit(0, llvm::Log2_64(size / unit), group + 2);
}

namespace {
/// A write's position and condition, over variables that range over its
/// elements and iterations, and others that are fixed when the read runs.
struct Write {
  Term position, condition;
  TermSet own;

  bool isOwn(Term term) const {
    return llvm::any_of(getVariables(term),
                        [&](Term x) { return own.contains(x); });
  }
};
} // namespace

/// The parts of `condition` that do not depend on memory or on `excluded`.
static Term weaken(Term condition, const TermSet &excluded) {
  return condition->builder->all(
      llvm::filter_to_vector(getConjuncts(condition), [&](Term part) {
        return !part->hasData && llvm::none_of(getVariables(part), [&](Term x) {
          return excluded.contains(x);
        });
      }));
}

/// Solves for the write's own variables, largest coefficient first.
static std::optional<Coverage> invert(const Write &write, Term target) {
  SmallVector<Monomial> digits;
  Term rest = target - write.position;
  for (const Monomial &monomial : Polynomial(write.position).monomials) {
    if (write.own.contains(monomial.factor))
      digits.push_back(monomial);
    else if (write.isOwn(monomial.factor))
      return std::nullopt;
  }
  llvm::sort(digits, [](const Monomial &a, const Monomial &b) {
    return std::pair(abs(a.coefficient), a.factor->id) >
           std::pair(abs(b.coefficient), b.factor->id);
  });
  Int reach;
  bool isUnique = true;
  for (const auto &[digit, coefficient] : llvm::reverse(digits)) {
    isUnique &= abs(coefficient) > reach;
    reach += abs(coefficient) * digit->range.high;
    rest = rest + digit * coefficient +
           -std::min(coefficient, Int(0)) * digit->range.high;
  }

  TermBuilder &terms = *target->builder;
  DenseMap<Term, Term> solution;
  TermSet unsolved = write.own;
  Term solvable = terms.truth(true);
  for (const auto &[digit, coefficient] : digits) {
    Term count = quotient(rest, abs(coefficient));
    rest = remainder(rest, abs(coefficient));
    solution[digit] = coefficient > 0 ? count : -count + digit->range.high;
    solvable = solvable & within(count, digit->range);
    unsolved.remove(digit);
  }
  solvable = solvable & isZero(rest);
  // A variable that the position does not fix may take any value that suits.
  auto substitute = [&](Term condition, Int Interval::*end) {
    return solvable & rewrite(condition, [&](Term part) {
             if (unsolved.contains(part))
               return terms.constant(part->range.*end);
             return solution.lookup_or(part, part);
           });
  };
  Term possibly;
  if (isUnique && !write.position->hasData)
    possibly = substitute(weaken(write.condition, unsolved), &Interval::low);
  return Coverage{substitute(write.condition, &Interval::low) |
                      substitute(write.condition, &Interval::high),
                  possibly};
}

/// Tries every element of a write that depends on nothing else.
static std::optional<Coverage> enumerate(const Write &write, Term target) {
  TermBuilder &terms = *target->builder;
  Term outer = terms.truth(true), inner = outer;
  for (Term part : getConjuncts(write.condition))
    (write.isOwn(part) ? inner : outer) =
        (write.isOwn(part) ? inner : outer) & part;
  SmallVector<Term> variables =
      getVariables(inner & notNegative(write.position - target));
  llvm::erase(variables, target);
  Int count(1);
  for (Term variable : variables) {
    count *= variable->range.high + 1;
    constexpr int64_t most = 1 << 16;
    if (!write.own.contains(variable) || count > most)
      return std::nullopt;
  }

  std::set<int64_t> reached;
  Valuation values;
  for (int64_t i = 0; i < count; ++i) {
    int64_t rest = i;
    for (Term variable : variables) {
      auto size = int64_t(variable->range.high) + 1;
      values.set(variable, Int(rest % size));
      rest /= size;
    }
    Int position = values.evaluate(write.position);
    if (values.holds(inner) && target->range.contains({position, position}))
      reached.insert(int64_t(position));
  }
  SmallVector<Interval> runs;
  for (int64_t position : reached) {
    if (runs.empty() || runs.back().high + 1 != position)
      runs.push_back(Interval::of(position, position));
    runs.back().high = Int(position);
  }
  constexpr size_t mostRuns = 64;
  if (runs.size() > mostRuns)
    return std::nullopt;
  Term inside = terms.any(llvm::map_to_vector(
      runs, [&](const Interval &run) { return within(target, run); }));
  return Coverage{inside & outer, inside & weaken(outer, {})};
}

Coverage Positions::compute(AccessOp access, Operation *loop, bool earlier) {
  SymbolicValues &values = prover.values;
  const LoopIteration *iteration =
      earlier
          ? values.getLoopIteration(loop, LoopIteration::When::Earlier, nullptr)
          : nullptr;
  Type type = access.getPointer().getType();
  Point point = {access, values.getAnyElement(type, 1), getElementCount(type),
                 iteration};
  Write write = {getTouched(access, point, 1),
                 values.getMask(access.getMask(), point.element, iteration) &
                     prover.facts.getPathCondition(access, iteration),
                 {}};
  if (earlier)
    write.condition =
        write.condition & less(values.getIterationCount(loop, iteration),
                               values.getIterationCount(loop, nullptr));

  // An iteration surely ran only in a counted loop, and what it loaded is
  // unknown.
  bool isSure = true;
  for (Operation *around = access; loop && around != loop->getParentOp();
       around = around->getParentOp())
    isSure &= !isa<scf::WhileOp>(around);
  TermSet parts;
  collectParts(write.position, parts);
  collectParts(write.condition, parts);
  for (Term part : parts) {
    if (!part->is(TermNode::Kind::Variable))
      continue;
    const Symbol &symbol = part->symbol;
    bool isInside =
        loop &&
        (symbol.op ? loop->isAncestor(symbol.op)
                   : symbol.value && isDefinedInside(symbol.value, loop));
    if (symbol.role == Role::Element ||
        (symbol.role == Role::IterationCount && isInside &&
         symbol.iteration == iteration))
      write.own.insert(part);
    else if (isInside &&
             (symbol.role != Role::IterationCount || symbol.iteration))
      isSure = false;
  }

  std::optional<Coverage> coverage = invert(write, any);
  if (!coverage || !coverage->possibly)
    if (std::optional<Coverage> exact = enumerate(write, any))
      coverage = exact;
  Coverage result = coverage.value_or(Coverage());
  if (!result.surely || !isSure)
    result.surely = prover.terms.truth(false);
  if (!result.possibly)
    result.possibly =
        within(any, write.position->range) & weaken(write.condition, write.own);
  return result;
}

Coverage Positions::getCoverage(AccessOp write, Operation *loop, bool earlier) {
  Coverage &coverage = known[{write, loop, earlier}];
  if (!coverage.surely)
    coverage = compute(write, loop, earlier);
  return coverage;
}
