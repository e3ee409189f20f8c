//===- KernelOps.cpp - The generated code of the ops ----------------------===//
//
// It is slow to compile, so nothing that changes often belongs here.
//
//===----------------------------------------------------------------------===//

#include "kernel/Dialect/KernelOps.h"

#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::kernel;

/// Keeps the result's SSA name, unless it is a mere number.
static ParseResult parseLabel(OpAsmParser &parser, StringAttr &label) {
  StringRef name = parser.getResultName(0).first;
  if (!name.empty() && !llvm::isDigit(name.front()))
    label = parser.getBuilder().getStringAttr(name);
  return success();
}

static void printLabel(OpAsmPrinter &, Operation *, StringAttr) {}

/// The result's type follows from the buffer's and the indices'.
static ParseResult parseIndexTypes(OpAsmParser &parser, Type buffer,
                                   SmallVectorImpl<Type> &indices,
                                   Type &result) {
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return parser.parseType(indices.emplace_back());
      }))
    return failure();
  auto location = [&] { return parser.emitError(parser.getNameLoc()); };
  if (auto global = dyn_cast<MemRefType>(buffer))
    result = PointerType::getChecked(location, parser.getContext(),
                                     global.getElementType(), Space::Global);
  else if (auto shared = dyn_cast<SharedType>(buffer))
    result = PointerType::get(parser.getContext(), shared.getElementType(),
                              Space::Shared);
  else
    return location() << "expected a buffer, but got " << buffer;
  if (!result)
    return failure();
  if (const Type *tile =
          llvm::find_if(indices, llvm::IsaPred<RankedTensorType>);
      tile != indices.end())
    result = getLike(*tile, result);
  return success();
}

static void printIndexTypes(OpAsmPrinter &printer, Operation *, Type,
                            TypeRange indices, Type) {
  printer << "[" << indices << "]";
}

#include "kernel/Dialect/KernelInterfaces.cpp.inc"
#define GET_OP_CLASSES
#include "kernel/Dialect/KernelOps.cpp.inc"

void KernelDialect::registerOps() {
  addOperations<
#define GET_OP_LIST
#include "kernel/Dialect/KernelOps.cpp.inc"
      >();
}
