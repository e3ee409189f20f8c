//===- TermParts.cpp - Taking terms apart, and putting them together ------===//

#include "kernel/Analysis/TermParts.h"

#include "kernel/Analysis/TermWalks.h"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;

Term mlir::kernel::rebuild(Term term, ArrayRef<Term> operands) {
  if (llvm::equal(term->operands, operands))
    return term;
  TermBuilder &terms = *term->builder;
  switch (term->kind) {
  case Kind::Sum: {
    Polynomial total;
    total.constant = term->constant;
    for (auto [operand, scale] : llvm::zip(operands, term->coefficients)) {
      Polynomial part(operand);
      total.constant += part.constant * scale;
      for (const auto &[factor, coefficient] : part.monomials)
        total.monomials.push_back({factor, coefficient * scale});
    }
    return terms.sum(std::move(total));
  }
  case Kind::Product: {
    Term total = operands[0];
    for (Term operand : operands.drop_front())
      total = total * operand;
    return total;
  }
  case Kind::Variable:
    return terms.variable(term->symbol, term->range,
                          {operands[0], term->divisor, term->limit});
  case Kind::Quotient:
    return quotient(operands[0], operands[1]);
  case Kind::Remainder:
    return remainder(operands[0], operands[1]);
  case Kind::Wrap:
    return wrap(operands[0], int64_t(term->constant));
  case Kind::Min:
    return minimum(operands[0], operands[1]);
  case Kind::Max:
    return maximum(operands[0], operands[1]);
  case Kind::Choose:
    return choose(operands[0], operands[1], operands[2]);
  case Kind::BitAnd:
    return bitAnd(operands[0], operands[1]);
  case Kind::BitOr:
    return bitOr(operands[0], operands[1]);
  case Kind::BitXor:
    return bitXor(operands[0], operands[1]);
  case Kind::NotNegative:
    return notNegative(operands[0]);
  case Kind::Zero:
    return isZero(operands[0]);
  case Kind::Not:
    return ~operands[0];
  case Kind::All:
    return terms.all(operands);
  }
  llvm_unreachable("every kind is rebuilt");
}

Term mlir::kernel::getCofactor(Term product, Term part) {
  SmallVector<Term, 4> rest = getFactors(product);
  for (Term factor : getFactors(part)) {
    Term *found = llvm::find(rest, factor);
    if (found == rest.end())
      return {};
    rest.erase(found);
  }
  return product->builder->product(rest);
}

Factors mlir::kernel::splitFactors(Term product) {
  SmallVector<Term, 4> fixed, varying;
  for (Term factor : getFactors(product))
    (factor->isLaunchValue ? fixed : varying).push_back(factor);
  return {product->builder->product(fixed), product->builder->product(varying)};
}

Term mlir::kernel::dropLaunchPart(Term sum) {
  Polynomial rest(sum);
  rest.constant = 0;
  llvm::erase_if(rest.monomials,
                 [](const Monomial &x) { return x.factor->isLaunchValue; });
  return sum->builder->sum(std::move(rest));
}

Int mlir::kernel::getContent(const Polynomial &sum) {
  Int content;
  for (const Monomial &monomial : sum.monomials)
    content = gcd(content, abs(monomial.coefficient));
  return content;
}

Term mlir::kernel::divideThrough(Term sum, const Int &common) {
  Polynomial polynomial(sum);
  polynomial.constant = floorDiv(polynomial.constant, common);
  for (Monomial &monomial : polynomial.monomials)
    monomial.coefficient /= common;
  return sum->builder->sum(std::move(polynomial));
}

Term mlir::kernel::findMultiple(Term sum, Term part) {
  Polynomial whole(sum), wanted(part);
  if (wanted.monomials.empty() ||
      wanted.monomials.size() > whole.monomials.size())
    return {};
  auto isPresent = [&](const Monomial &x) {
    return llvm::any_of(whole.monomials, [&](const Monomial &y) {
      return x.factor == y.factor && x.coefficient == y.coefficient;
    });
  };
  const Monomial &first = wanted.monomials.back();
  for (const auto &[factor, coefficient] : whole.monomials) {
    Term rest = getCofactor(factor, first.factor);
    if (!rest || !rest->isLaunchValue || coefficient % first.coefficient != 0)
      continue;
    Term scale = rest * (coefficient / first.coefficient);
    Polynomial scaled(scale * (part + -wanted.constant));
    if (scaled.monomials.size() == wanted.monomials.size() &&
        llvm::all_of(scaled.monomials, isPresent))
      return scale;
  }
  return {};
}

bool mlir::kernel::hasPart(Term term, function_ref<bool(Term)> test) {
  TermSet parts;
  collectParts(term, parts);
  return llvm::any_of(parts, test);
}
