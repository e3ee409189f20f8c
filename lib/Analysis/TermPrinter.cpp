//===- TermPrinter.cpp - Terms as text ------------------------------------===//

#include "kernel/Analysis/TermPrinter.h"

#include "kernel/Analysis/SymbolicValues.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Diagnostics.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::kernel;
using Kind = TermNode::Kind;
using Role = Symbol::Role;
using Quantity = Symbol::Quantity;

StringRef mlir::kernel::getVariableName(Value value) {
  auto named = value.getLoc()->findInstanceOf<NameLoc>();
  return named ? named.getName().getValue() : "";
}

static std::string getLineSuffix(Operation *op) {
  auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
  return place ? "@" + std::to_string(place.getLine()) : "";
}

static StringRef getSuffix(Quantity quantity) {
  switch (quantity) {
  case Quantity::Value:
    return "";
  case Quantity::BitCount:
    return ".bits";
  case Quantity::PickedPosition:
    return ".position";
  case Quantity::LeastPosition:
    return ".least_position";
  case Quantity::LeastInput:
    return ".least";
  case Quantity::GreatestPosition:
    return ".greatest_position";
  case Quantity::GreatestInput:
    return ".greatest";
  case Quantity::ExactSum:
    return ".sum";
  case Quantity::EitherOutcome:
    return ".either";
  }
  llvm_unreachable("every quantity has a name");
}

static std::string getStem(const Symbol &symbol) {
  switch (symbol.role) {
  case Role::Argument:
    return getBufferName(symbol.value);
  case Role::Extent:
  case Role::Stride:
    return llvm::formatv("{0}.{1}[{2}]", getBufferName(symbol.value),
                         symbol.role == Role::Extent ? "shape" : "stride",
                         symbol.getDimension());
  case Role::GridSize:
    return std::string("num_programs.") + "xyz"[symbol.getDimension()];
  case Role::ProgramId:
    return std::string("program_id.") + "xyz"[symbol.getDimension()];
  case Role::Element:
    if (const auto *digit = std::get_if<Symbol::Digit>(&symbol.detail))
      return llvm::formatv("element{0}[{1}:{2}]",
                           std::string(digit->group, '\''), digit->low,
                           digit->low + digit->bits);
    return getBufferName(symbol.value) + ".position";
  case Role::IterationCount:
    return "iterations" + getLineSuffix(symbol.op);
  case Role::Carried: {
    StringRef name = getVariableName(symbol.value);
    return (name.empty() ? "carried" : name.str()) + getLineSuffix(symbol.op);
  }
  case Role::Data:
    break;
  }
  Operation *op = symbol.value ? symbol.value.getDefiningOp() : nullptr;
  return (op ? op->getName().stripDialect().str() + getLineSuffix(op)
             : "value") +
         getSuffix(std::get<Quantity>(symbol.detail)).str();
}

std::string TermPrinter::getName(const Symbol &symbol) {
  std::string &name = names[symbol];
  if (!name.empty())
    return name;
  name = getStem(symbol);
  for (const LoopIteration *run = symbol.iteration; run; run = run->outer)
    name += isa<FuncOp>(run->loop)                    ? ".other"
            : run->when == LoopIteration::When::Final ? ".final"
                                                      : ".earlier";
  if (unsigned count = ++namesakes[name]; count > 1)
    name += "#" + std::to_string(count);
  return name;
}

std::string TermPrinter::printPart(Term term) {
  if (auto known = parts.find(term); known != parts.end())
    return known->second;
  std::string text = print(term);
  constexpr size_t longest = 60;
  if (text.size() > longest) {
    std::string name = "t" + std::to_string(definitions.size() + 1);
    definitions.push_back(name + " = " + text);
    text = name;
  }
  return parts[term] = text;
}

/// A part, in brackets if it is written with an operator.
std::string TermPrinter::printOperand(Term term) {
  std::string text = printPart(term);
  bool isInfix = term->is(Kind::Sum) || term->isCondition();
  return isInfix && StringRef(text).contains(' ') ? "(" + text + ")" : text;
}

std::string TermPrinter::printSum(const Polynomial &sum) {
  std::string text;
  auto append = [&](const Int &sign, const std::string &part) {
    if (!text.empty())
      text += sign < 0 ? " - " : " + ";
    else if (sign < 0)
      text += "-";
    text += part;
  };
  for (const auto &[factor, coefficient] : sum.monomials) {
    Int size = abs(coefficient);
    append(coefficient,
           (size == 1 ? "" : spell(size) + " * ") + printPart(factor));
  }
  if (sum.constant != 0 || text.empty())
    append(sum.constant, spell(abs(sum.constant)));
  return text;
}

/// `0 relation difference`, with what is subtracted moved to the left.
std::string TermPrinter::printTest(Term difference, StringRef relation) {
  Polynomial all(difference), left, right;
  if (relation == "<=" && all.constant == -1) {
    relation = "<";
    all.constant = 0;
  }
  (all.constant < 0 ? left : right).constant = abs(all.constant);
  for (const auto &[factor, coefficient] : all.monomials)
    (coefficient < 0 ? left : right)
        .monomials.push_back({factor, abs(coefficient)});
  std::string first = printSum(left);
  return first + " " + relation.str() + " " + printSum(right);
}

std::string TermPrinter::print(Term term) {
  if (!term)
    return "null";
  ArrayRef<Term> operands = term->operands;
  auto join = [&](ArrayRef<Term> list, StringRef separator) {
    return llvm::join(
        llvm::map_to_vector(list, [&](Term x) { return printOperand(x); }),
        separator);
  };
  auto call = [&](const std::string &function) {
    auto texts =
        llvm::map_to_vector(operands, [&](Term x) { return printPart(x); });
    return function + "(" + llvm::join(texts, ", ") + ")";
  };
  switch (term->kind) {
  case Kind::Sum:
    return printSum(Polynomial(term));
  case Kind::Product:
    return join(operands, " * ");
  case Kind::Variable:
    return operands.empty() ? getName(term->symbol)
                            : call(getName(term->symbol));
  case Kind::Quotient:
    return call("div");
  case Kind::Remainder:
    return call("mod");
  case Kind::Wrap:
    return call("wrap" + spell(term->constant));
  case Kind::Min:
    return call("min");
  case Kind::Max:
    return call("max");
  case Kind::Choose:
    return call("select");
  case Kind::BitAnd:
    return call("and");
  case Kind::BitOr:
    return call("or");
  case Kind::BitXor:
    return call("xor");
  case Kind::NotNegative:
    return printTest(operands[0], "<=");
  case Kind::Zero:
    return printTest(operands[0], "==");
  case Kind::Not:
    if (operands[0]->is(Kind::Zero))
      return printTest(operands[0]->operands[0], "!=");
    return term->isFalse() ? "false" : "!" + printOperand(operands[0]);
  case Kind::All:
    return term->isTrue() ? "true" : join(operands, " && ");
  }
  llvm_unreachable("every kind is printed");
}

raw_ostream &mlir::kernel::operator<<(raw_ostream &stream, Term term) {
  TermPrinter printer;
  stream << printer.print(term);
  if (!printer.getDefinitions().empty())
    stream << " where " << llvm::join(printer.getDefinitions(), "; ");
  return stream;
}
