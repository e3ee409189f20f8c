//===- TermWalks.cpp - Visiting, rewriting and evaluating terms -----------===//

#include "kernel/Analysis/TermWalks.h"

#include "kernel/Analysis/Budgets.h"
#include "kernel/Analysis/TermParts.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;

void mlir::kernel::collectParts(Term term, TermSet &parts) {
  if (parts.contains(term))
    return;
  for (Term operand : term->operands)
    collectParts(operand, parts);
  parts.insert(term);
}

SmallVector<Term> mlir::kernel::getVariables(Term term) {
  TermSet parts;
  collectParts(term, parts);
  return llvm::filter_to_vector(
      parts, [](Term part) { return part->is(Kind::Variable); });
}

Term mlir::kernel::rewrite(Term term, function_ref<Term(Term)> replace) {
  TermSet parts;
  collectParts(term, parts);
  DenseMap<Term, Term> rewritten;
  for (Term part : parts) {
    auto operands = llvm::map_to_vector(
        part->operands, [&](Term operand) { return rewritten.at(operand); });
    rewritten[part] = replace(rebuild(part, operands));
  }
  return rewritten.at(term);
}

static Term stripWraps(Term term, unsigned bits, DenseMap<Term, Term> &known) {
  if (Term stripped = known.lookup(term))
    return stripped;
  Term result = term;
  if (term->is(Kind::Wrap) && term->constant >= bits) {
    result = stripWraps(term->operands[0], bits, known);
  } else if (term->is(Kind::Sum) || term->is(Kind::Product)) {
    SmallVector<Term> operands;
    unsigned degree = 0;
    for (Term operand : term->operands) {
      operands.push_back(stripWraps(operand, bits, known));
      degree += operands.back()->degree;
    }
    // Repeated squaring would otherwise make numbers of astronomical size.
    if (term->is(Kind::Sum) || budgets::strippedFactors.allows(degree))
      result = rebuild(term, operands);
  }
  return known[term] = result;
}

Term mlir::kernel::stripWraps(Term term, unsigned bits) {
  DenseMap<Term, Term> known;
  return ::stripWraps(term, bits, known);
}

Term mlir::kernel::dropWeakerTests(Term condition) {
  llvm::MapVector<Term, Term> strictest;
  for (Term test : getConjuncts(condition)) {
    Term x = test->is(Kind::NotNegative) ? test->operands[0] : test;
    auto [entry, isNew] =
        strictest.insert({x->is(Kind::Sum) ? x + -x->constant : x, test});
    if (!isNew && x->range.low < entry->second->operands[0]->range.low)
      entry->second = test;
  }
  return condition->builder->all(
      llvm::to_vector(llvm::make_second_range(strictest)));
}

Term mlir::kernel::getVaryingPart(Term term) {
  Polynomial varying(stripWraps(term, 8));
  varying.constant = 0;
  llvm::erase_if(varying.monomials,
                 [](const Monomial &x) { return !x.factor->elementBits; });
  return term->builder->sum(std::move(varying));
}

static Int applyBits(Kind kind, const Int &a, const Int &b) {
  constexpr unsigned bits = 130;
  APInt x = toAPInt(a, bits), y = toAPInt(b, bits);
  APInt result = kind == Kind::BitAnd  ? x & y
                 : kind == Kind::BitOr ? x | y
                                       : x ^ y;
  return result.isSignedIntN(64) ? Int(result.getSExtValue()) : Int(result);
}

Int mlir::kernel::applyOperation(Term term, ArrayRef<Int> operands) {
  switch (term->kind) {
  case Kind::Sum: {
    Int total = term->constant;
    for (auto [operand, coefficient] : llvm::zip(operands, term->coefficients))
      total += operand * coefficient;
    return total;
  }
  case Kind::Product:
  case Kind::All: {
    Int total(1);
    for (const Int &operand : operands)
      total *= operand;
    return total;
  }
  case Kind::Variable:
    return std::clamp(Int(0), term->range.low, term->range.high);
  case Kind::Quotient:
    return operands[1] > 0 ? floorDiv(operands[0], operands[1]) : Int(0);
  case Kind::Remainder:
    return operands[1] > 0 ? mod(operands[0], operands[1]) : operands[0];
  case Kind::Wrap: {
    Interval type = Interval::ofSigned(int64_t(term->constant));
    if (type.contains({operands[0], operands[0]}))
      return operands[0];
    return mod(operands[0] - type.low, type.getWidth() + 1) + type.low;
  }
  case Kind::Min:
    return std::min(operands[0], operands[1]);
  case Kind::Max:
    return std::max(operands[0], operands[1]);
  case Kind::Choose:
    return operands[0] != 0 ? operands[1] : operands[2];
  case Kind::BitAnd:
  case Kind::BitOr:
  case Kind::BitXor:
    return applyBits(term->kind, operands[0], operands[1]);
  case Kind::NotNegative:
    return Int(operands[0] >= 0);
  case Kind::Zero:
  case Kind::Not:
    return Int(operands[0] == 0);
  }
  llvm_unreachable("every kind has a value");
}

void Valuation::set(Term variable, const Int &value) {
  variables[variable] = value;
  known.clear();
}

Int Valuation::evaluate(Term term) {
  DenseMap<Term, Int> &table = term->is(Kind::Variable) ? variables : known;
  if (auto found = table.find(term); found != table.end())
    return found->second;
  if (term->is(Kind::Variable))
    return applyOperation(term, {});
  SmallVector<Int, 8> operands;
  for (Term operand : term->operands)
    operands.push_back(evaluate(operand));
  return known[term] = applyOperation(term, operands);
}
