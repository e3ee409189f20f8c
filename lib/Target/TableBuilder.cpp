//===- TableBuilder.cpp - Launch values as rows of a table ----------------===//

#include "TableBuilder.h"

#include "kernel/Dialect/Buffers.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kernel;
using namespace kernelopt;
using Row = TableBuilder::Row;

Row TableBuilder::translate(Value value) {
  if (auto known = rows.find(value); known != rows.end())
    return known->second;
  std::optional<Row> row = translateNew(value);
  if (!row && !unknown)
    unknown = value;
  return rows[value] = row ? *row : addConstant(0, 1);
}

Row TableBuilder::translate(RequireOp require) {
  Row holds = translate(require.getCondition());
  for (Region *region = require->getParentRegion(); region != &kernel.getBody();
       region = region->getParentRegion()) {
    auto branch = dyn_cast<scf::IfOp>(region->getParentOp());
    if (!branch) {
      unknown = require.getCondition();
      break;
    }
    Row skipped = translate(branch.getCondition());
    if (region == &branch.getThenRegion())
      skipped = add(Opcode::Xor, 1, {skipped, addConstant(1, 1)});
    holds = add(Opcode::Or, 1, {skipped, holds});
  }
  return holds;
}

TensorMapDescription TableBuilder::translate(TensorMapOp map) {
  Value buffer = map.getBuffer();
  TensorMapDescription recipe;
  std::optional<Row> argument = getArgumentNumber(getRoot(buffer));
  unknown = argument ? unknown : buffer;
  recipe.argument = argument.value_or(0);
  recipe.offset = addConstant(0, 64);
  for (auto view = buffer.getDefiningOp<ViewOp>(); view;
       view = view.getSource().getDefiningOp<ViewOp>()) {
    Row size = addConstant(getElementBytes(view.getSource().getType()), 64);
    Row bytes = add(Opcode::Mul, 64, {translate(view.getOffset()), size});
    recipe.offset = add(Opcode::Add, 64, {recipe.offset, bytes});
  }
  for (Row dimension : llvm::seq<Row>(map.getBox().size())) {
    recipe.extents.push_back(
        translateExtent(buffer, dimension, 64).value_or(0));
    recipe.strides.push_back(
        translateStride(buffer, dimension, 64).value_or(0));
  }
  llvm::append_range(recipe.box, map.getBox());
  recipe.elementBytes = getElementBytes(buffer.getType());
  recipe.swizzle = map.getSwizzle();
  return recipe;
}

Row TableBuilder::addConstant(Bits value, unsigned width) {
  return add(Opcode::Constant, width, {}, value);
}

Row TableBuilder::add(Opcode opcode, unsigned width,
                      std::array<Row, 3> operands, Bits constant) {
  auto [entry, isNew] =
      numbers.try_emplace({opcode, width, operands, constant}, table.size());
  if (isNew)
    table.push_back({opcode, width, operands, constant});
  return entry->second;
}

std::optional<Row> TableBuilder::getArgumentNumber(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || argument.getOwner()->getParentOp() != kernel)
    return std::nullopt;
  return argument.getArgNumber();
}

std::optional<Row> TableBuilder::translateExtent(Value buffer, Row dimension,
                                                 unsigned width) {
  int64_t extent = getBufferShape(buffer.getType())[dimension];
  if (ShapedType::isStatic(extent))
    return addConstant(extent, width);
  if (std::optional<Row> argument = getArgumentNumber(buffer))
    return add(Opcode::Extent, width, {*argument, dimension});
  if (Value given = getGivenExtent(buffer, dimension))
    return translate(given);
  return std::nullopt;
}

std::optional<Row> TableBuilder::translateStride(Value buffer, Row dimension,
                                                 unsigned width) {
  SmallVector<int64_t> strides = getBufferStrides(buffer.getType());
  if (ShapedType::isStatic(strides[dimension]))
    return addConstant(strides[dimension], width);
  if (!isRowMajor(buffer.getType())) {
    if (Value given = getGivenStride(buffer, dimension))
      return translate(given);
    std::optional<Row> argument = getArgumentNumber(buffer);
    return argument ? std::optional(
                          add(Opcode::Stride, width, {*argument, dimension}))
                    : std::nullopt;
  }
  std::optional<Row> extent = translateExtent(buffer, dimension + 1, width);
  std::optional<Row> stride = translateStride(buffer, dimension + 1, width);
  if (!extent || !stride)
    return std::nullopt;
  return add(Opcode::Mul, width, {*extent, *stride});
}

std::optional<Row> TableBuilder::translateComparison(arith::CmpIOp compare) {
  std::array<Row, 3> operands = {translate(compare.getLhs()),
                                 translate(compare.getRhs())};
  // The table has no "greater": sgt is slt the other way round.
  std::string name =
      arith::stringifyCmpIPredicate(compare.getPredicate()).str();
  if (name[1] == 'g') {
    name[1] = 'l';
    std::swap(operands[0], operands[1]);
  }
  std::optional<Opcode> opcode = parseOpcode(name);
  return opcode ? std::optional(add(*opcode, 1, operands)) : std::nullopt;
}

std::optional<Row> TableBuilder::translateArithmetic(Operation *op,
                                                     unsigned width) {
  std::optional<Opcode> opcode = parseOpcode(op->getName().stripDialect());
  if (!isa<arith::ArithDialect>(op->getDialect()) || !opcode ||
      !usesRows(*opcode))
    return std::nullopt;
  std::array<Row, 3> operands = {};
  for (auto [row, operand] : llvm::zip(operands, op->getOperands()))
    row = translate(operand);
  return add(*opcode, width, operands);
}

std::optional<Row> TableBuilder::translateNew(Value value) {
  auto type = dyn_cast<IntegerType>(value.getType());
  if (!type || type.getWidth() < 1 || type.getWidth() > 128)
    return std::nullopt;
  unsigned width = type.getWidth();
  if (std::optional<Row> argument = getArgumentNumber(value))
    return add(Opcode::Argument, width, {*argument});
  if (!value.getDefiningOp())
    return std::nullopt;
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant))) {
    APInt wide = constant.zext(128);
    return addConstant(Bits(wide.extractBitsAsZExtValue(64, 64)) << 64 |
                           wide.extractBitsAsZExtValue(64, 0),
                       width);
  }
  return llvm::TypeSwitch<Operation *, std::optional<Row>>(
             value.getDefiningOp())
      .Case([&](NumProgramsOp op) {
        return add(Opcode::NumPrograms, width, {Row(op.getAxis())});
      })
      .Case([&](DimOp op) {
        return translateExtent(op.getBuffer(), op.getDimension(), width);
      })
      .Case([&](StrideOp op) {
        return translateStride(op.getBuffer(), op.getDimension(), width);
      })
      .Case([&](arith::CmpIOp op) { return translateComparison(op); })
      .Default([&](Operation *op) { return translateArithmetic(op, width); });
}
