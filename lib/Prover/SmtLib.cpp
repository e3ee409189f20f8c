//===- SmtLib.cpp - A query as a script for any solver --------------------===//
//
// Each part of the condition gets a definition. A tile is a function of the
// element's number, which says that one element has one value. The ranges and
// divisors of variables are asserted; those of other terms are left out, since
// they ought to follow.
//
//===----------------------------------------------------------------------===//

#include "kernel/Analysis/TermPrinter.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Prover/Trace.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;
using llvm::formatv;

static std::string writeNumber(const Int &value) {
  return value < 0 ? "(- " + spell(-value) + ")" : spell(value);
}

static std::string getLabel(Term term) {
  return term->isConstant() ? writeNumber(term->constant)
                            : "t" + std::to_string(term->id);
}

static std::string writeWrap(const std::string &value, unsigned bits) {
  return formatv("(- (mod (+ {0} {1}) {2}) {1})", value,
                 spell(powerOfTwo(bits - 1)), spell(powerOfTwo(bits)));
}

/// Goes through bit vectors that are wide enough for both operands.
static std::string writeBitwise(StringRef function, Term a, Term b) {
  unsigned bits = 1;
  while (!Interval::ofSigned(bits).contains(a->range) ||
         !Interval::ofSigned(bits).contains(b->range))
    ++bits;
  return writeWrap(
      formatv("(bv2nat ({0} ((_ int2bv {1}) {2}) ((_ int2bv {1}) {3})))",
              function, bits, getLabel(a), getLabel(b)),
      bits);
}

/// The meaning of `term`, which is not a variable.
static std::string writeOperation(Term term) {
  ArrayRef<Term> operands = term->operands;
  SmallVector<std::string> x = llvm::map_to_vector(operands, getLabel);
  switch (term->kind) {
  case Kind::Sum:
    for (auto [text, coefficient] : llvm::zip(x, term->coefficients))
      text = formatv("(* {0} {1})", writeNumber(coefficient), text).str();
    return formatv("(+ {0} {1})", llvm::join(x, " "),
                   writeNumber(term->constant));
  case Kind::Product:
    return "(* " + llvm::join(x, " ") + ")";
  case Kind::Quotient:
    return formatv("(ite (> {1} 0) (div {0} {1}) 0)", x[0], x[1]);
  case Kind::Remainder:
    return formatv("(ite (> {1} 0) (mod {0} {1}) {0})", x[0], x[1]);
  case Kind::Wrap:
    return writeWrap(x[0], int64_t(term->constant));
  case Kind::Min:
    return formatv("(ite (< {0} {1}) {0} {1})", x[0], x[1]);
  case Kind::Max:
    return formatv("(ite (< {0} {1}) {1} {0})", x[0], x[1]);
  case Kind::Choose:
    return "(ite " + llvm::join(x, " ") + ")";
  case Kind::BitAnd:
    return writeBitwise("bvand", operands[0], operands[1]);
  case Kind::BitOr:
    return writeBitwise("bvor", operands[0], operands[1]);
  case Kind::BitXor:
    return writeBitwise("bvxor", operands[0], operands[1]);
  case Kind::NotNegative:
    return "(>= " + x[0] + " 0)";
  case Kind::Zero:
    return "(= " + x[0] + " 0)";
  case Kind::Not:
    return "(not " + x[0] + ")";
  case Kind::All:
    return x.empty() ? "true" : "(and " + llvm::join(x, " ") + ")";
  case Kind::Variable:
    break;
  }
  llvm_unreachable("a variable is declared");
}

std::string mlir::kernel::writeSmtLib(Term condition) {
  std::string script;
  llvm::raw_string_ostream out(script);
  TermSet parts;
  collectParts(condition, parts);
  TermPrinter printer;
  DenseMap<Symbol, std::string> declared;
  auto declare = [&](Term variable) {
    bool isTile = !variable->operands.empty();
    auto [entry, isNew] = declared.try_emplace(variable->symbol);
    if (isNew) {
      // The number keeps a name apart from the words of the language.
      std::string name = printer.getName(variable->symbol);
      llvm::erase_if(name, [](char c) {
        return c == '|' || c == '\\' || !llvm::isPrint(c);
      });
      entry->second = formatv("|{0} {1}|", declared.size(), name);
      out << formatv("(declare-fun {0} ({1}) Int)\n", entry->second,
                     isTile ? "Int" : "");
    }
    return isTile ? "(" + entry->second + " " +
                        getLabel(variable->operands[0]) + ")"
                  : entry->second;
  };
  for (Term part : parts) {
    if (part->isConstant())
      continue;
    bool isVariable = part->is(Kind::Variable);
    std::string label = getLabel(part);
    std::string meaning = isVariable ? declare(part) : writeOperation(part);
    out << formatv("(define-fun {0} () {1} {2})\n", label,
                   part->isCondition() ? "Bool" : "Int", meaning);
    if (isVariable)
      out << formatv("(assert (<= {0} {1} {2}))\n",
                     writeNumber(part->range.low), label,
                     writeNumber(part->range.high));
    if (isVariable && part->divisor > 1)
      out << formatv("(assert (= (mod {0} {1}) 0))\n", label,
                     spell(part->divisor));
  }
  out << "(assert " << getLabel(condition) << ")\n(check-sat)\n";
  return script;
}
