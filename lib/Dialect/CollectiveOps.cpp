//===- CollectiveOps.cpp - Reductions and scans ---------------------------===//

#include "kernel/Dialect/SchedOps.h"

using namespace mlir;
using namespace mlir::kernel;

/// Parses `KIND? %inputs axis N {attributes} : TYPES (-> TYPES)? REGION?`.
static ParseResult parseCollective(OpAsmParser &parser, OperationState &state,
                                   bool spellsResults) {
  SMLoc start = parser.getCurrentLocation();
  StringRef keyword;
  if (succeeded(parser.parseOptionalKeyword(&keyword))) {
    std::optional<CombineKind> kind = symbolizeCombineKind(keyword);
    if (!kind)
      return parser.emitError(start)
             << "unknown kind '" << keyword
             << "'; the kinds are add, mul, max, "
             << "min, umax, umin, maxnum, minnum, and, or and xor";
    state.addAttribute("kind",
                       CombineKindAttr::get(parser.getContext(), *kind));
  }
  SmallVector<OpAsmParser::UnresolvedOperand> inputs;
  SmallVector<Type> types;
  int64_t axis = 0;
  if (parser.parseOperandList(inputs) || parser.parseKeyword("axis") ||
      parser.parseInteger(axis))
    return failure();
  state.addAttribute("axis", parser.getBuilder().getI64IntegerAttr(axis));
  if (parser.parseOptionalAttrDict(state.attributes) ||
      parser.parseColonTypeList(types) ||
      parser.resolveOperands(inputs, types, start, state.operands))
    return failure();
  if (!spellsResults)
    state.addTypes(types);
  else if (parser.parseArrow() || parser.parseTypeList(state.types))
    return failure();
  OptionalParseResult region = parser.parseOptionalRegion(*state.addRegion());
  return region.has_value() ? *region : success();
}

template <typename Op>
static void printCollective(OpAsmPrinter &printer, Op op, bool spellsResults) {
  if (std::optional<CombineKind> kind = op.getKind())
    printer << " " << stringifyCombineKind(*kind);
  printer << " " << op.getInputs() << " axis " << op.getAxis();
  printer.printOptionalAttrDict(op->getAttrs(), {"kind", "axis"});
  printer << " : " << op.getInputs().getTypes();
  if (spellsResults)
    printer << " -> " << op.getResultTypes();
  if (!op.getCombiner().empty()) {
    printer << " ";
    printer.printRegion(op.getCombiner());
  }
}

static bool isDefinedFor(CombineKind kind, Type element) {
  switch (kind) {
  case CombineKind::Add:
  case CombineKind::Mul:
  case CombineKind::Max:
  case CombineKind::Min:
    return true;
  case CombineKind::MaxNum:
  case CombineKind::MinNum:
    return isa<FloatType>(element);
  default:
    return element.isInteger();
  }
}

static LogicalResult verifyCombiner(Operation *op, Block &body) {
  SmallVector<Type> elements;
  for (Type input : op->getOperandTypes())
    elements.push_back(getElementTypeOrSelf(input));
  SmallVector<Type> arguments = elements;
  llvm::append_range(arguments, elements);
  if (!llvm::equal(body.getArgumentTypes(), arguments))
    return op->emitOpError("the region must take one element of each input, "
                           "and then another");
  if (body.empty() || !isa<YieldOp>(body.back()) ||
      !llvm::equal(body.back().getOperandTypes(), elements))
    return op->emitOpError("the region must end in a 'kernel.yield' of one "
                           "element for each input");
  return success();
}

template <typename Op>
static LogicalResult verifyCollective(Op op) {
  if (op.getInputs().empty() || op.getInputs().size() != op.getNumResults())
    return op.emitOpError("must have one result for each of its inputs");
  Type first = op.getInputs().front().getType();
  for (Type input : op.getInputs().getTypes())
    if (!isData(input) || getBooleansLike(input) != getBooleansLike(first))
      return op.emitOpError("the inputs must be numbers, and of one shape");
  if (op.getAxis() >= getTileShape(first).size())
    return op.emitOpError()
           << first << " has no axis " << int64_t(op.getAxis());
  std::optional<CombineKind> kind = op.getKind();
  if (kind.has_value() != op.getCombiner().empty())
    return op.emitOpError("takes either a kind or a region");
  if (!kind)
    return verifyCombiner(op, op.getCombiner().front());
  if (op.getInputs().size() != 1)
    return op.emitOpError(
        "a kind combines one tile; give a region for several");
  if (!isDefinedFor(*kind, getElementTypeOrSelf(first)))
    return op.emitOpError()
           << "'" << stringifyCombineKind(*kind) << "' does not combine "
           << getElementTypeOrSelf(first);
  return success();
}

ParseResult ReduceOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseCollective(parser, state, /*spellsResults=*/true);
}

void ReduceOp::print(OpAsmPrinter &printer) {
  printCollective(printer, *this, /*spellsResults=*/true);
}

LogicalResult ReduceOp::verifyRegions() {
  if (failed(verifyCollective(*this)))
    return failure();
  SmallVector<int64_t> shape(getTileShape(getInputs().front().getType()));
  shape.erase(shape.begin() + getAxis());
  for (auto [input, result] : llvm::zip(getOperandTypes(), getResultTypes()))
    if (getTileShape(result) != ArrayRef(shape) ||
        getElementTypeOrSelf(result) != getElementTypeOrSelf(input))
      return emitOpError() << "reducing axis " << getAxis() << " of " << input
                           << " does not give " << result;
  return success();
}

ParseResult ScanOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseCollective(parser, state, /*spellsResults=*/false);
}

void ScanOp::print(OpAsmPrinter &printer) {
  printCollective(printer, *this, /*spellsResults=*/false);
}

LogicalResult ScanOp::verifyRegions() {
  if (failed(verifyCollective(*this)))
    return failure();
  if (!llvm::equal(getOperandTypes(), getResultTypes()))
    return emitOpError("the results must have the inputs' types");
  if (getExclusive() && !getKind())
    return emitOpError("'exclusive' needs a kind, whose identity is known");
  return success();
}

LogicalResult ExpandedScanOp::verify() {
  if (getAxis() >= uint64_t(getType().getRank()) || !isIndices(getType()))
    return emitOpError("takes integers, and one of their axes");
  return success();
}
