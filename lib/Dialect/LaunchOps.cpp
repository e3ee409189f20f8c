//===- LaunchOps.cpp - Kernels and the values that a launch fixes ---------===//

#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/Forms.h"
#include "kernel/Dialect/Limits.h"

#include "mlir/Interfaces/FunctionImplementation.h"

using namespace mlir;
using namespace mlir::kernel;

ParseResult FuncOp::parse(OpAsmParser &parser, OperationState &state) {
  Builder &builder = parser.getBuilder();
  StringAttr name;
  SmallVector<OpAsmParser::Argument> arguments;
  if (parser.parseSymbolName(name, getSymNameAttrName(state.name),
                             state.attributes) ||
      parser.parseArgumentList(arguments, AsmParser::Delimiter::Paren,
                               /*allowType=*/true, /*allowAttrs=*/true) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes))
    return failure();

  SmallVector<Type> types;
  for (OpAsmParser::Argument &argument : arguments) {
    types.push_back(argument.type);
    // Diagnostics and the launcher call an argument by its name in the source.
    if (argument.sourceLoc && isa<NameLoc>(*argument.sourceLoc))
      continue;
    argument.sourceLoc =
        NameLoc::get(builder.getStringAttr(argument.ssaName.name.drop_front()),
                     argument.sourceLoc.value_or(parser.getEncodedSourceLoc(
                         argument.ssaName.location)));
  }
  state.attributes.set(getFunctionTypeAttrName(state.name),
                       TypeAttr::get(builder.getFunctionType(types, {})));
  call_interface_impl::addArgAndResultAttrs(builder, state, arguments, {},
                                            getArgAttrsAttrName(state.name),
                                            getResAttrsAttrName(state.name));
  return parser.parseRegion(*state.addRegion(), arguments);
}

void FuncOp::print(OpAsmPrinter &printer) {
  function_interface_impl::printFunctionOp(
      printer, *this, /*isVariadic=*/false, getFunctionTypeAttrName(),
      getArgAttrsAttrName(), getResAttrsAttrName());
}

void FuncOp::getAsmBlockArgumentNames(Region &region,
                                      OpAsmSetValueNameFn setName) {
  for (BlockArgument argument : region.getArguments())
    if (auto named = dyn_cast<NameLoc>(argument.getLoc()))
      setName(argument, named.getName());
}

LogicalResult FuncOp::verify() {
  auto warps = static_cast<int64_t>(getNumWarps());
  if (warps > limits::warps)
    return report(getLoc(), Tag::Limit,
                  "a block has at most " + Twine(limits::warps) +
                      " warps, not " + Twine(warps));
  if (warps <= 0 || !llvm::isPowerOf2_64(warps))
    return emitOpError() << "num_warps must be a power of two, not " << warps;
  if (getClusterSize() > limits::clusterBlocks ||
      !llvm::isPowerOf2_64(getClusterSize()))
    return emitOpError() << "cluster_size must be 1, 2, 4 or 8, not "
                         << int64_t(getClusterSize());
  if (uint64_t registers = getMaxRegisters().value_or(32);
      registers < 24 || registers > 255)
    return emitOpError() << "max_registers must be from 24 to 255, not "
                         << int64_t(registers);
  if (!getResultTypes().empty())
    return emitOpError("returns nothing; write results to a buffer");
  return success();
}

LogicalResult FuncOp::verifyRegions() { return checkStage(*this); }

template <typename Op>
static LogicalResult verifyDimension(Op op) {
  int64_t rank = op.getBuffer().getType().getRank();
  if (op.getDimension() >= uint64_t(rank))
    return op.emitOpError()
           << "a buffer of rank " << rank << " has no dimension "
           << int64_t(op.getDimension());
  return success();
}

/// A measure too large for its type stays an op, for the checks to refuse.
static OpFoldResult foldMeasure(int64_t measure, Type type) {
  if (measure < 0 || (type.isInteger(32) && measure > largestNarrowExtent))
    return {};
  return IntegerAttr::get(type, measure);
}

LogicalResult DimOp::verify() { return verifyDimension(*this); }

OpFoldResult DimOp::fold(FoldAdaptor) {
  return foldMeasure(getBuffer().getType().getDimSize(getDimension()),
                     getType());
}

LogicalResult StrideOp::verify() { return verifyDimension(*this); }

OpFoldResult StrideOp::fold(FoldAdaptor) {
  return foldMeasure(getBufferStrides(getBuffer().getType())[getDimension()],
                     getType());
}
