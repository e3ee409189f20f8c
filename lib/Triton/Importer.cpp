//===- Importer.cpp - Types, values and the walk over ops -----------------===//

#include "Importer.h"

#include "Preparation.h"

#include "mlir/IR/Matchers.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::kernel;

/// Whether an i64 is plainly an i32 that has been widened.
static bool isNarrow(Value extent) {
  APInt known;
  if (matchPattern(extent, m_ConstantInt(&known)))
    return known.isSignedIntN(32);
  return extent.getDefiningOp<arith::ExtSIOp>() != nullptr;
}

Importer::Importer(tt::FuncOp function, const TritonOptions &options)
    : CompositeBuilder(function), options(options), function(function),
      coordinateType(getI32Type()), incoming(findIncoming(function)) {
  function.walk([&](tt::MakeBlockPointerOp op) {
    if (!llvm::all_of(op.getExtents(), isNarrow))
      coordinateType = getI64Type();
  });
}

Type Importer::convert(Type type) {
  if (auto pointer = dyn_cast<tt::PointerType>(getElementTypeOrSelf(type)))
    type = getLike(type, PointerType::get(getContext(), pointer.getPointee(),
                                          Space::Global));
  return mapped && !isTile(type) ? getLike(mapped, type) : type;
}

SmallVector<Type> Importer::getPartTypes(TypeRange types) {
  SmallVector<Type> result;
  for (Type type : types) {
    RankedTensorType box = tt::getBox(type);
    result.push_back(convert(tt::getBaseType(type)));
    if (!box)
      continue;
    bool isDescriptor = isa<tt::DescriptorType>(type);
    result.append(box.getRank(), isDescriptor ? getI32Type() : coordinateType);
    result.append(box.getRank(), getI64Type());
    if (isDescriptor)
      result.push_back(getI1Type());
    else
      result.append(box.getRank(), coordinateType);
  }
  return result;
}

Value Importer::get(Value value) {
  return value ? getParts(value).front() : value;
}

SmallVector<Value> Importer::getParts(ValueRange values) {
  SmallVector<Value> result;
  for (Value value : values)
    for (Value part : parts.at(value))
      result.push_back(mapped ? spread(part, mapped) : part);
  return result;
}

void Importer::define(ValueRange values, ValueRange all) {
  for (Value value : values) {
    size_t count = getPartTypes(value.getType()).size();
    parts[value] = all.take_front(count);
    all = all.drop_front(count);
  }
}

LogicalResult Importer::give(ValueRange all) {
  SmallVector<Type> expected = getPartTypes(current->getResultTypes());
  SmallVector<Value> results(all);
  if (mapped)
    for (Value &result : results)
      result = spread(result, mapped);
  if (!llvm::equal(ValueRange(results).getTypes(), expected))
    return current->emitOpError("cannot give these types from its operands");
  define(current->getResults(), results);
  return success();
}

InFlightDiagnostic Importer::refuse(const Twine &what) {
  return report(getLoc(), Tag::Unsupported,
                "Triton's " + what + " is not supported");
}

/// An attribute with a prefix is a hint, and one without may change the
/// meaning.
static LogicalResult checkAttributes(Operation *op, Importer &importer) {
  for (NamedAttribute attribute : op->getDiscardableAttrs())
    if (!attribute.getName().getValue().contains('.'))
      return importer.refuse("attribute '" + attribute.getName().getValue() +
                             "' of '" + op->getName().getStringRef() + "'");
  return success();
}

/// Whether `op` still means the same when its scalars become tiles.
static bool canBeMapped(Operation *op) {
  auto isScalar = [](Type type) {
    return !isa<ShapedType>(type) && !tt::getBox(type);
  };
  return !op->getNumRegions() &&
         !isa<tt::StoreOp, tt::AtomicPollOp, tt::AtomicStoreOp>(op) &&
         llvm::all_of(op->getOperandTypes(), isScalar) &&
         llvm::all_of(op->getResultTypes(), isScalar);
}

LogicalResult Importer::importOp(Operation *op) {
  if (failed(checkAttributes(op, *this)))
    return failure();
  std::string name = "'" + op->getName().getStringRef().str() + "'";
  if (mapped && !canBeMapped(op))
    return refuse(name + " inside a 'tt.map_elementwise'");
  for (auto family :
       {importControl, importAccess, importBox, importTile, importArithmetic})
    if (Imported imported = family(op, *this))
      return *imported;
  return refuse(name);
}

LogicalResult Importer::importOps(Block &block) {
  llvm::SaveAndRestore outer(current);
  Location location = getLoc();
  for (Operation &op : block.without_terminator()) {
    current = &op;
    setLoc(op.getLoc());
    if (failed(importOp(&op)))
      return failure();
  }
  setLoc(location);
  return success();
}

/// The operands that `op` takes an address from. What a load gives comes from
/// none.
static ValueRange getAddressOperands(Operation *op) {
  if (isa<tt::AddPtrOp, tt::AdvanceOp, tt::MakeBlockPointerOp,
          tt::MakeDescriptorOp, arith::SubIOp>(op))
    return op->getOperands().take_front();
  return isPure(op) && !isa<arith::CmpIOp, RegionBranchOpInterface>(op)
             ? op->getOperands()
             : ValueRange();
}

SmallVector<Value> Importer::findSources(Value value) {
  SetVector<Value> found;
  found.insert(value);
  for (size_t i = 0; i < found.size(); ++i) {
    Value each = found[i];
    for (OpOperand *handed : incoming.lookup(each))
      found.insert(handed->get());
    if (Operation *op = each.getDefiningOp())
      found.insert_range(getAddressOperands(op));
    else if (auto map =
                 dyn_cast<tt::MapOp>(each.getParentBlock()->getParentOp()))
      found.insert_range(map.getInputs());
  }
  return llvm::filter_to_vector(
      ValueRange(function.getArguments()), [&](Value argument) {
        return !argument.getType().isIntOrFloat() && found.contains(argument);
      });
}

FailureOr<SmallVector<Value>> Importer::makePlaceholder(Type type, Value like) {
  SmallVector<Value> result;
  for (Type part : getPartTypes(type)) {
    if (!isPointers(part)) {
      result.push_back(zero(part));
      continue;
    }
    // A pointer into any other buffer would be one more to choose among.
    SmallVector<Value> sources = findSources(like);
    llvm::copy_if(function.getArguments(), std::back_inserter(sources),
                  [](Value each) { return !each.getType().isIntOrFloat(); });
    if (sources.empty())
      return refuse("undefined pointer in a kernel without tensors");
    Type pointee = getElementTypeOrSelf(getPointeeLike(part));
    result.push_back(spread(
        castPointers(getBasePointer(sources.front(), *this), pointee), part));
  }
  return result;
}

Value Importer::castPointers(Value pointers, Type pointee) {
  Type type = getLike(pointers.getType(),
                      PointerType::get(getContext(), pointee, Space::Global));
  return type == pointers.getType() ? pointers
                                    : CastPtrOp::create(*this, type, pointers);
}
