//===- Wording.cpp - The prover's findings, in an author's words ----------===//

#include "kernel/Prover/Wording.h"

#include "kernel/Analysis/SymbolicValues.h"
#include "kernel/Analysis/TermPrinter.h"
#include "kernel/Dialect/Authors.h"
#include "kernel/Dialect/Diagnostics.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::kernel;
using Role = Symbol::Role;

std::string mlir::kernel::describeExtent(Value buffer, unsigned dimension,
                                         const Int &extent) {
  if (getBufferShape(buffer.getType()).size() == 1)
    return llvm::formatv("{0} has {1} element{2}", getBufferName(buffer),
                         spell(extent), extent == 1 ? "" : "s");
  return llvm::formatv("dimension {0} of {1} has extent {2}", dimension,
                       getBufferName(buffer), spell(extent));
}

/// " on line 7", with the file too if that is not the kernel's own.
static std::string describePlace(Operation *op) {
  auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
  if (!place)
    return "";
  std::string text = " on line " + std::to_string(place.getLine());
  auto home =
      op->getParentOfType<FuncOp>()->getLoc()->findInstanceOf<FileLineColLoc>();
  if (home && home.getFilename() != place.getFilename())
    text += " of " + llvm::sys::path::filename(place.getFilename()).str();
  return text;
}

static std::string describeCarried(const Symbol &symbol,
                                   const std::string &number) {
  std::string loop = "the loop" + describePlace(symbol.op);
  if (StringRef name = getVariableName(symbol.value); !name.empty()) {
    bool hasEnded = symbol.iteration && symbol.iteration->loop == symbol.op &&
                    symbol.iteration->when == LoopIteration::When::Final;
    return llvm::formatv("{0} is {1} {2} {3}", name, number,
                         hasEnded ? "after" : "in", loop);
  }
  return llvm::formatv("{0} carries {1} as value {2}", loop, number,
                       cast<BlockArgument>(symbol.value).getArgNumber() +
                           !isa<scf::ForOp>(symbol.op));
}

static std::string describe(const Symbol &symbol, const Int &value) {
  std::string number = spell(value);
  switch (symbol.role) {
  case Role::Argument:
    return getBufferName(symbol.value) + " is " + number;
  case Role::Extent:
    return describeExtent(symbol.value, symbol.getDimension(), value);
  case Role::Stride:
    return llvm::formatv("stride {0} of {1} is {2}", symbol.getDimension(),
                         getBufferName(symbol.value), number);
  case Role::GridSize:
    return llvm::formatv("num_programs {0} is {1}",
                         "xyz"[symbol.getDimension()], number);
  case Role::ProgramId:
    return llvm::formatv("program_id {0} is {1}", "xyz"[symbol.getDimension()],
                         number);
  case Role::Element:
    return "";
  case Role::IterationCount:
    return llvm::formatv("the loop{0} has run {1} time{2}",
                         describePlace(symbol.op), number,
                         value == 1 ? "" : "s");
  case Role::Carried:
    if (isBooleans(symbol.value.getType()))
      number = value == 0 ? "false" : "true";
    return describeCarried(symbol, number);
  case Role::Data:
    break;
  }
  Operation *op = symbol.value.getDefiningOp();
  if (!op || isBooleans(symbol.value.getType()) ||
      std::get<Symbol::Quantity>(symbol.detail) != Symbol::Quantity::Value)
    return "";
  auto access = dyn_cast<AccessOp>(op);
  StringRef noun = access && !isExpanded(access) ? getAccessNoun(access)
                   : isa<arith::FPToSIOp, arith::FPToUIOp>(op) ? "cast"
                                                               : "expression";
  return llvm::formatv("the {0}{1} gives {2}", noun, describePlace(op), number);
}

SmallVector<std::string> mlir::kernel::describeExample(Term term,
                                                       Valuation &example) {
  SmallVector<Term> variables = getVariables(term);
  llvm::sort(variables, [](Term a, Term b) {
    return std::pair(a->symbol.role, a->id) < std::pair(b->symbol.role, b->id);
  });
  SmallVector<std::string> clauses;
  constexpr size_t mostClauses = 8;
  for (Term variable : variables) {
    std::string clause = describe(variable->symbol, example.evaluate(variable));
    if (!clause.empty() && clauses.size() < mostClauses &&
        !llvm::is_contained(clauses, clause))
      clauses.push_back(clause);
  }
  return clauses;
}

std::string mlir::kernel::describeLimits(const Decision &decision) {
  if (decision.limits.empty())
    return "the prover made only a short search";
  auto names = llvm::map_to_vector(decision.limits, [](const Counter *limit) {
    return (limit->name + " (" + limit->meaning + ")").str();
  });
  return "the prover stopped at " + llvm::join(names, ", ");
}
