//===- TritonDialect.cpp - The types and attributes of Triton's IR --------===//

#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Triton/TritonOps.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kernel;
using namespace mlir::kernel::tt;

#include "kernel/Triton/TritonDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "kernel/Triton/TritonTypes.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "kernel/Triton/TritonAttrs.cpp.inc"

void TritonDialect::initialize() {
  addTypes<PointerType, DescriptorType>();
  addAttributes<CachePolicyAttr>();
  registerOps();
}

static void refuseName(AsmParser &parser, const Twine &what) {
  report(parser.getEncodedSourceLoc(parser.getNameLoc()), Tag::Unsupported,
         "Triton's " + what + " is not known");
}

Type TritonDialect::parseType(DialectAsmParser &parser) const {
  StringRef name;
  Type type;
  if (!generatedTypeParser(parser, &name, type).has_value())
    refuseName(parser, "type '!tt." + name + "'");
  return type;
}

void TritonDialect::printType(Type type, DialectAsmPrinter &printer) const {
  (void)generatedTypePrinter(type, printer);
}

Attribute TritonDialect::parseAttribute(DialectAsmParser &parser,
                                        Type type) const {
  StringRef name;
  Attribute attribute;
  if (!generatedAttributeParser(parser, &name, type, attribute).has_value())
    refuseName(parser, "attribute '#tt." + name + "'");
  return attribute;
}

void TritonDialect::printAttribute(Attribute attribute,
                                   DialectAsmPrinter &printer) const {
  (void)generatedAttributePrinter(attribute, printer);
}

Type DescriptorType::parse(AsmParser &parser) {
  if (parser.parseLess())
    return {};
  bool isBare = failed(parser.parseOptionalKeyword("tensor"));
  SmallVector<int64_t> shape;
  Type element;
  if ((!isBare && parser.parseLess()) ||
      parser.parseDimensionList(shape, /*allowDynamic=*/false) ||
      parser.parseType(element) || (!isBare && parser.parseGreater()) ||
      parser.parseGreater())
    return {};
  if (!element.isIntOrFloat()) {
    parser.emitError(parser.getNameLoc(), "a descriptor holds numbers");
    return {};
  }
  return get(parser.getContext(), RankedTensorType::get(shape, element),
             isBare);
}

void DescriptorType::print(AsmPrinter &printer) const {
  printer << (getIsBare() ? "<" : "<tensor<");
  for (int64_t extent : getBox().getShape())
    printer << extent << "x";
  printer << getBox().getElementType() << (getIsBare() ? ">" : ">>");
}

Attribute CachePolicyAttr::parse(AsmParser &parser, Type) {
  StringRef modifier, eviction;
  if (parser.parseLess() || parser.parseKeyword("cache_modifier") ||
      parser.parseEqual() || parser.parseKeyword(&modifier) ||
      parser.parseComma() || parser.parseKeyword("eviction_policy") ||
      parser.parseEqual() || parser.parseKeyword(&eviction) ||
      parser.parseGreater())
    return {};
  Builder &builder = parser.getBuilder();
  return get(parser.getContext(), builder.getStringAttr(modifier),
             builder.getStringAttr(eviction));
}

void CachePolicyAttr::print(AsmPrinter &printer) const {
  printer << "<cache_modifier = " << getModifier().getValue()
          << ", eviction_policy = " << getEviction().getValue() << ">";
}

static Type getElement(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? tensor.getElementType() : type;
}

static Type withElement(Type like, Type element) {
  auto tensor = dyn_cast<RankedTensorType>(like);
  return tensor && TensorType::isValidElementType(element)
             ? Type(tensor.clone(element))
             : element;
}

bool tt::isPointers(Type type) {
  auto pointer = dyn_cast<PointerType>(getElement(type));
  return pointer && !isa<ShapedType>(pointer.getPointee());
}

bool tt::isIntegers(Type type) { return getElement(type).isSignlessInteger(); }
bool tt::isFloats(Type type) { return getElement(type).isFloat(); }
bool tt::isNumbers(Type type) { return isIntegers(type) || isFloats(type); }

RankedTensorType tt::getBox(Type type) {
  if (auto pointer = dyn_cast<PointerType>(type))
    return dyn_cast<RankedTensorType>(pointer.getPointee());
  auto descriptor = dyn_cast<DescriptorType>(type);
  if (!descriptor)
    return {};
  RankedTensorType box = descriptor.getBox();
  if (auto integer = dyn_cast<IntegerType>(box.getElementType()))
    return box.clone(IntegerType::get(type.getContext(), integer.getWidth()));
  return box;
}

Type tt::getBaseType(Type type) {
  RankedTensorType box = getBox(type);
  if (!box)
    return type;
  auto pointer = dyn_cast<PointerType>(type);
  return PointerType::get(type.getContext(), box.getElementType(),
                          pointer ? pointer.getSpace() : Attribute());
}

Type tt::getPointeeLike(Type pointers) {
  auto pointer = dyn_cast<PointerType>(getElement(pointers));
  return pointer ? withElement(pointers, pointer.getPointee()) : pointers;
}

Type tt::getMaskLike(Type type) {
  return withElement(getPointeeLike(type),
                     IntegerType::get(type.getContext(), 1));
}
