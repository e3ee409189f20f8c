//===- TritonOps.cpp - Parsing and verifying the ops of Triton's IR -------===//

#include "kernel/Triton/TritonOps.h"

#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/FunctionImplementation.h"

using namespace mlir;
using namespace mlir::kernel::tt;

static ParseResult parseWord(OpAsmParser &parser, StringAttr &word) {
  StringRef keyword;
  if (parser.parseKeyword(&keyword))
    return failure();
  word = parser.getBuilder().getStringAttr(keyword);
  return success();
}

static void printWord(OpAsmPrinter &printer, Operation *, StringAttr word) {
  printer << word.getValue();
}

/// The type of each of `tensors`' elements, `copies` times in a row.
static SmallVector<Type> getElements(TypeRange tensors, size_t copies) {
  SmallVector<Type> elements;
  for (Type type : tensors)
    elements.append(copies, getElementTypeOrSelf(type));
  return elements;
}

static LogicalResult verifyReturned(Operation *op) {
  Operation *parent = op->getParentOp();
  SmallVector<Type> expected;
  if (auto function = dyn_cast<FuncOp>(parent))
    expected.assign(function.getResultTypes());
  else if (auto map = dyn_cast<MapOp>(parent))
    expected = getElements(map.getResultTypes(), map.getPack());
  else
    expected = getElements(parent->getResultTypes(), 1);
  if (!llvm::equal(op->getOperandTypes(), expected))
    return op->emitOpError()
           << "must give (" << TypeRange(expected) << ") to its parent";
  return success();
}

static LogicalResult verifyRank(Operation *op, Type window, ValueRange each) {
  RankedTensorType box = getBox(window);
  if (!box || std::cmp_not_equal(box.getRank(), each.size()))
    return op->emitOpError("takes one number for each dimension of the box");
  return success();
}

/// Triton's optimiser may drop extents of 1 from what is moved.
static LogicalResult verifyBox(Operation *op, ValueRange origin, Value moved) {
  Type descriptor = op->getOperand(0).getType();
  if (getElementTypeOrSelf(moved) != getBox(descriptor).getElementType())
    return op->emitOpError("must move the descriptor's element type");
  return verifyRank(op, descriptor, origin);
}

static LogicalResult verifyRows(Operation *op, Value moved) {
  RankedTensorType box = getBox(op->getOperand(0).getType());
  int64_t rows = cast<ShapedType>(op->getOperand(1).getType()).getDimSize(0);
  if (box.getRank() != 2 ||
      moved.getType() != box.clone({rows, box.getDimSize(1)}))
    return op->emitOpError("must move one row of a matrix for each index");
  return success();
}

#define GET_OP_CLASSES
#include "kernel/Triton/TritonOps.cpp.inc"

void TritonDialect::registerOps() {
  addOperations<
#define GET_OP_LIST
#include "kernel/Triton/TritonOps.cpp.inc"
      >();
}

ParseResult FuncOp::parse(OpAsmParser &parser, OperationState &state) {
  auto buildType = [](Builder &builder, ArrayRef<Type> inputs,
                      ArrayRef<Type> results,
                      function_interface_impl::VariadicFlag, std::string &) {
    return builder.getFunctionType(inputs, results);
  };
  return function_interface_impl::parseFunctionOp(
      parser, state, /*allowVariadic=*/false,
      getFunctionTypeAttrName(state.name), buildType,
      getArgAttrsAttrName(state.name), getResAttrsAttrName(state.name));
}

void FuncOp::print(OpAsmPrinter &printer) {
  function_interface_impl::printFunctionOp(
      printer, *this, /*isVariadic=*/false, getFunctionTypeAttrName(),
      getArgAttrsAttrName(), getResAttrsAttrName());
}

LogicalResult MapOp::verify() {
  auto input = cast<RankedTensorType>(getInputs().front().getType());
  if (!llvm::isPowerOf2_32(getPack()) || !input.hasStaticShape() ||
      getPack() > std::min<int64_t>(input.getNumElements(), 1024))
    return emitOpError("'pack' must be a small power of two");
  for (Type output : getResultTypes())
    if (getMaskLike(output) != getMaskLike(input))
      return emitOpError("must keep the shape");
  if (!llvm::equal(getBody().getArgumentTypes(),
                   getElements(getOperandTypes(), getPack())))
    return emitOpError("the region must take 'pack' elements of each input");
  return success();
}

LogicalResult MakeBlockPointerOp::verify() {
  return success(succeeded(verifyRank(*this, getType(), getExtents())) &&
                 succeeded(verifyRank(*this, getType(), getOrigin())));
}

LogicalResult AdvanceOp::verify() {
  return verifyRank(*this, getType(), getSteps());
}

LogicalResult MakeDescriptorOp::verify() {
  if (getBase().getType().getPointee() != getBox(getType()).getElementType())
    return emitOpError("the base must point to the descriptor's element type");
  return verifyRank(*this, getType(), getExtents());
}
