//===- ImportBoxes.cpp - Block pointers and tensor descriptors ------------===//
//
// Both are a base, extents and strides. An access through a block pointer is a
// masked one through flat pointers. A descriptor that is used where it was made
// also has a view, whose boxes TMA can move; once it has passed through a loop
// or a branch, it is accessed as a block pointer is. So is one whose addresses
// wrap around, since its shape says nothing about what it reaches.
//
//===----------------------------------------------------------------------===//

#include "Importer.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Forms.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kernel;
using enum arith::CmpIPredicate;

namespace {
/// The parts of a block pointer or a descriptor.
class Window {
public:
  Window(Value value, Importer &importer)
      : box(tt::getBox(value.getType())), parts(importer.getParts(value)) {}

  Value getBase() const { return parts.front(); }
  ArrayRef<Value> getExtents() const { return getGroup(0); }
  ArrayRef<Value> getStrides() const { return getGroup(1); }
  /// Of a block pointer.
  ArrayRef<Value> getOrigin() const { return getGroup(2); }
  /// Of a descriptor.
  Value getPadsWithNaN() const { return parts.back(); }

  RankedTensorType box;
  SmallVector<Value> parts;

private:
  ArrayRef<Value> getGroup(unsigned number) const {
    return ArrayRef(parts).slice(1 + number * box.getRank(), box.getRank());
  }
};
} // namespace

/// For each axis of the box at `origin`, its coordinates, as a tile whose other
/// extents are 1.
static SmallVector<Value> getLines(ArrayRef<int64_t> shape,
                                   ArrayRef<Value> origin, Importer &importer) {
  SmallVector<Value> lines;
  for (auto [axis, start] : llvm::enumerate(origin)) {
    SmallVector<int64_t> line(shape.size(), 1);
    line[axis] = shape[axis];
    Value positions = importer.resize(
        importer.iota(RankedTensorType::get(line, importer.getI32Type())),
        start.getType().getIntOrFloatBitWidth());
    lines.push_back(matchPattern(start, m_Zero())
                        ? positions
                        : importer.apply<arith::AddIOp>(start, positions));
  }
  return lines;
}

static Value getInside(const Window &window, ArrayRef<Value> lines,
                       ArrayRef<int64_t> shape, unsigned axis,
                       Importer &importer) {
  Value isPastStart = importer.compare(sge, lines[axis], 0);
  return importer.broadcast(
      importer.both(isPastStart, importer.compare(slt, lines[axis],
                                                  window.getExtents()[axis])),
      shape);
}

static Value getAllInside(const Window &window, ArrayRef<Value> lines,
                          ArrayRef<int64_t> shape, Importer &importer) {
  Value mask;
  for (unsigned axis = 0; axis < lines.size(); ++axis)
    mask = importer.both(mask, getInside(window, lines, shape, axis, importer));
  return mask;
}

/// Whether this is the first stride of a descriptor that the option `wrapping`
/// names. A kernel may make descriptors of its own with that stride.
static bool wraps(Value stride, Importer &importer) {
  return llvm::any_of(importer.options.wrapping, [&](int64_t position) {
    auto argument = dyn_cast<BlockArgument>(stride);
    Type descriptor = importer.function.getArgumentTypes()[position];
    return argument && argument.getOwner() == &importer.kernel.front() &&
           argument.getArgNumber() ==
               position + 1 + tt::getBox(descriptor).getRank();
  });
}

static Value getPointers(const Window &window, ArrayRef<Value> lines,
                         ArrayRef<int64_t> shape, Importer &importer) {
  Value pointers = importer.reshape(window.getBase(), shape);
  for (auto [line, stride] : llvm::zip(lines, window.getStrides())) {
    Value distance = importer.resize(line, 64);
    if (!matchPattern(stride, m_One()))
      distance = importer.apply<arith::MulIOp>(distance, stride);
    if (wraps(stride, importer))
      distance.getDefiningOp()->setAttr(wrapsAttrName, importer.getUnitAttr());
    pointers = AddPtrOp::create(importer, pointers.getType(), pointers,
                                importer.broadcast(distance, shape));
  }
  return pointers;
}

FailureOr<Target> mlir::kernel::expandBlockPointer(Value pointer,
                                                   ArrayRef<int32_t> checked,
                                                   Importer &importer) {
  Window window(pointer, importer);
  ArrayRef<int64_t> shape = window.box.getShape();
  SmallVector<Value> lines = getLines(shape, window.getOrigin(), importer);
  Target target = {getPointers(window, lines, shape, importer), Value()};
  for (int32_t axis : checked) {
    if (axis < 0 || axis >= window.box.getRank())
      return importer.emitError() << "the box has no axis " << axis;
    target.mask = importer.both(
        target.mask, getInside(window, lines, shape, axis, importer));
  }
  return target;
}

FailureOr<bool> mlir::kernel::padsWithNaN(std::optional<uint32_t> padding,
                                          Type element, Importer &importer) {
  FailureOr<bool> isNaN =
      importer.lookUp<bool>("padding", std::to_string(padding.value_or(1)),
                            {{"1", false}, {"2", true}});
  if (isNaN.value_or(false) && !element.isFloat())
    return importer.emitError() << element << " has no NaN to pad with";
  return isNaN;
}

static Value toCoordinate(Value number, Importer &importer) {
  Type type = importer.coordinateType;
  if (number.getType() == type)
    return number;
  return type.isInteger(64)
             ? importer.createOrFold<arith::ExtSIOp>(type, number)
             : importer.createOrFold<arith::TruncIOp>(type, number);
}

static LogicalResult importBlockPointer(tt::MakeBlockPointerOp op,
                                        Importer &importer) {
  SmallVector<Value> parts = {importer.get(op.getBase())};
  for (Value extent : importer.getParts(op.getExtents()))
    parts.push_back(toCoordinate(extent, importer));
  parts.append(importer.getParts(op.getStrides()));
  for (Value start : importer.getParts(op.getOrigin()))
    parts.push_back(toCoordinate(start, importer));
  return importer.give(parts);
}

static LogicalResult importAdvance(tt::AdvanceOp op, Importer &importer) {
  SmallVector<Value> parts = importer.getParts(op.getPointer());
  for (auto [start, step] :
       llvm::zip(MutableArrayRef(parts).take_back(op.getSteps().size()),
                 importer.getParts(op.getSteps())))
    start = importer.createOrFold<arith::AddIOp>(start,
                                                 toCoordinate(step, importer));
  return importer.give(parts);
}

/// Gives `descriptor` a view, if it is accessed where it is known and
/// can be in only one buffer.
static void makeView(Value descriptor, Importer &importer) {
  if (llvm::none_of(descriptor.getUsers(),
                    llvm::IsaPred<tt::DescriptorLoadOp, tt::DescriptorStoreOp,
                                  tt::DescriptorReduceOp>) ||
      importer.findSources(descriptor).size() != 1)
    return;
  Window window(descriptor, importer);
  if (llvm::any_of(window.getStrides(),
                   [&](Value stride) { return wraps(stride, importer); }))
    return;
  auto separate = [](ArrayRef<Value> measures, SmallVector<Value> &dynamic) {
    return llvm::map_to_vector(measures, [&](Value measure) {
      APInt known;
      if (matchPattern(measure, m_ConstantInt(&known)) && !known.isNegative())
        return known.getSExtValue();
      dynamic.push_back(measure);
      return ShapedType::kDynamic;
    });
  };
  SmallVector<Value> extents, strides;
  auto type = MemRefType::get(
      separate(window.getExtents(), extents), window.box.getElementType(),
      StridedLayoutAttr::get(importer.getContext(), 0,
                             separate(window.getStrides(), strides)));
  if (isRowMajor(type))
    strides.clear();
  importer.views[descriptor] = ViewAtOp::create(
      importer, type, window.getBase(), extents, strides, nullptr, nullptr);
}

static LogicalResult importDescriptor(tt::MakeDescriptorOp op,
                                      Importer &importer) {
  FailureOr<bool> isNaN = padsWithNaN(
      op.getPadding(), op.getBase().getType().getPointee(), importer);
  if (failed(isNaN))
    return failure();
  SmallVector<Value> parts = importer.getParts(op->getOperands());
  parts.push_back(importer.constant(importer.getI1Type(), *isNaN));
  if (failed(importer.give(parts)))
    return failure();
  makeView(op, importer);
  return success();
}

LogicalResult mlir::kernel::importHostDescriptor(BlockArgument descriptor,
                                                 Importer &importer) {
  RankedTensorType box = tt::getBox(descriptor.getType());
  size_t rank = box.getRank();
  ValueRange measures = descriptor.getOwner()
                            ->getArguments()
                            .drop_front(descriptor.getArgNumber() + 1)
                            .take_front(2 * rank);
  SmallVector<Type> types = importer.getPartTypes(descriptor.getType());
  if (!llvm::equal(measures.getTypes(), ArrayRef(types).slice(1, 2 * rank)))
    return importer.refuse("descriptor argument without its i32 extents and "
                           "i64 strides after it");
  SmallVector<Value> parts = {getBasePointer(descriptor, importer)};
  parts.append(importer.getParts(measures));

  std::string name = getBufferName(importer.getBuffer(descriptor));
  int64_t period = widestVectorBytes / getElementBytes(box.getElementType());
  for (Value stride : ArrayRef(parts).take_back(rank).drop_back())
    RequireOp::create(
        importer,
        importer.compare(eq, importer.apply<arith::RemSIOp>(stride, period), 0),
        "the strides of '" + name + "' are multiples of 16 bytes");
  RequireOp::create(importer, importer.compare(eq, parts.back(), 1),
                    "the last stride of '" + name + "' is 1");
  parts.back() = importer.constant(importer.getI64Type(), 1);
  parts.push_back(importer.constant(
      importer.getI1Type(), llvm::is_contained(importer.options.nanPadding,
                                               descriptor.getArgNumber())));
  importer.define(descriptor, parts);
  makeView(descriptor, importer);
  return success();
}

/// Puts NaN, if the descriptor asks for it, where a load has put zero.
static Value pad(Value box, const Window &window, ArrayRef<Value> lines,
                 Importer &importer) {
  if (!tt::isFloats(box.getType()) ||
      matchPattern(window.getPadsWithNaN(), m_Zero()))
    return box;
  Value inside =
      getAllInside(window, lines, getTileShape(box.getType()), importer);
  Value isKept = importer.apply<arith::OrIOp>(
      inside, importer.negate(window.getPadsWithNaN()));
  return importer.select(isKept, box,
                         importer.floatConstant(box.getType(), NAN));
}

static Target getTarget(const Window &window, ArrayRef<Value> lines,
                        ArrayRef<int64_t> shape, Importer &importer) {
  return {getPointers(window, lines, shape, importer),
          getAllInside(window, lines, shape, importer)};
}

static LogicalResult importBoxLoad(tt::DescriptorLoadOp op,
                                   Importer &importer) {
  Window window(op.getDescriptor(), importer);
  ArrayRef<int64_t> shape = window.box.getShape();
  SmallVector<Value> origin = importer.getParts(op.getOrigin());
  SmallVector<Value> lines = getLines(shape, origin, importer);
  Value box;
  if (Value view = importer.views.lookup(op.getDescriptor()))
    box = DescriptorLoadOp::create(importer, window.box, view, origin);
  else
    box =
        buildLoad(getTarget(window, lines, shape, importer), Value(), importer);
  return importer.give(importer.reshape(pad(box, window, lines, importer),
                                        op.getType().getShape()));
}

static LogicalResult importBoxStore(tt::DescriptorStoreOp op,
                                    Importer &importer) {
  Window window(op.getDescriptor(), importer);
  ArrayRef<int64_t> shape = window.box.getShape();
  SmallVector<Value> origin = importer.getParts(op.getOrigin());
  Value box = importer.reshape(importer.get(op.getValue()), shape);
  if (Value view = importer.views.lookup(op.getDescriptor()))
    DescriptorStoreOp::create(importer, view, origin, box);
  else
    buildStore(
        getTarget(window, getLines(shape, origin, importer), shape, importer),
        box, importer);
  return success();
}

static LogicalResult importBoxUpdate(tt::DescriptorReduceOp op,
                                     Importer &importer) {
  using enum AtomicKind;
  bool isUnsigned = op.getDescriptor()
                        .getType()
                        .getBox()
                        .getElementType()
                        .isUnsignedInteger();
  FailureOr<AtomicKind> kind =
      importer.lookUp<AtomicKind>("kind", op.getKind(),
                                  {{"add", Add},
                                   {"and", And},
                                   {"or", Or},
                                   {"xor", Xor},
                                   {"max", isUnsigned ? UMax : Max},
                                   {"min", isUnsigned ? UMin : Min}});
  if (failed(kind))
    return failure();
  Window window(op.getDescriptor(), importer);
  ArrayRef<int64_t> shape = window.box.getShape();
  SmallVector<Value> origin = importer.getParts(op.getOrigin());
  Value box = importer.reshape(importer.get(op.getValue()), shape);
  if (Value view = importer.views.lookup(op.getDescriptor()))
    DescriptorAtomicOp::create(importer, *kind, view, origin, box);
  else
    buildAtomic(
        *kind,
        getTarget(window, getLines(shape, origin, importer), shape, importer),
        box, Ordering::Relaxed, Scope::Device, importer);
  return success();
}

/// A gather or a scatter of whole rows.
template <typename Op>
static LogicalResult importRows(Op op, Value moved, Importer &importer) {
  Window window(op.getDescriptor(), importer);
  ArrayRef<int64_t> shape = getTileShape(moved.getType());
  Value column = importer.get(op.getColumn());
  SmallVector<Value> lines = getLines(shape, {column, column}, importer);
  lines.front() = importer.reshape(
      importer.resize(importer.get(op.getRows()), 32), {shape.front(), 1});
  Target target = getTarget(window, lines, shape, importer);
  if (op->getNumResults())
    return importer.give(
        pad(buildLoad(target, Value(), importer), window, lines, importer));
  buildStore(target, importer.get(moved), importer);
  return success();
}

Imported mlir::kernel::importBox(Operation *op, Importer &importer) {
  return TypeSwitch<Operation *, Imported>(op)
      .Case([&](tt::MakeBlockPointerOp each) {
        return importBlockPointer(each, importer);
      })
      .Case([&](tt::AdvanceOp each) { return importAdvance(each, importer); })
      .Case([&](tt::MakeDescriptorOp each) {
        return importDescriptor(each, importer);
      })
      .Case([&](tt::DescriptorLoadOp each) {
        return importBoxLoad(each, importer);
      })
      .Case([&](tt::DescriptorStoreOp each) {
        return importBoxStore(each, importer);
      })
      .Case([&](tt::DescriptorReduceOp each) {
        return importBoxUpdate(each, importer);
      })
      .Case([&](tt::DescriptorGatherOp each) {
        return importRows(each, each.getResult(), importer);
      })
      .Case([&](tt::DescriptorScatterOp each) {
        return importRows(each, each.getValue(), importer);
      })
      .Default(Imported());
}
