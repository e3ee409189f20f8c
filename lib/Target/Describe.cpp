//===- Describe.cpp - Writing a kernel's launch description ---------------===//

#include "Describe.h"

#include "kernel/Dialect/Async.h"
#include "kernel/Dialect/Buffers.h"
#include "kernel/Dialect/Diagnostics.h"
#include "kernel/Dialect/GridCounter.h"
#include "kernel/Dialect/Signature.h"
#include "kernel/Runtime/Fault.h"
#include "kernel/Target/Messages.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <map>

using namespace mlir;
using namespace mlir::kernel;
using namespace kernelopt;

static_assert(offsetof(FaultRecord, state) == fault_record::state &&
              offsetof(FaultRecord, site) == fault_record::site &&
              offsetof(FaultRecord, block) == fault_record::block &&
              offsetof(FaultRecord, element) == fault_record::element &&
              offsetof(FaultRecord, index) == fault_record::index &&
              offsetof(FaultRecord, extent) == fault_record::extent);

namespace {
/// Turns launch values into rows of the expression table, each distinct row
/// once.
class TableBuilder {
public:
  using Row = uint32_t;

  TableBuilder(FuncOp kernel, std::vector<Expression> &table)
      : kernel(kernel), table(table) {}

  /// A value that was met and that the launcher cannot compute, if any.
  Value unknown;

  Row translate(Value value) {
    if (auto known = rows.find(value); known != rows.end())
      return known->second;
    std::optional<Row> row = translateNew(value);
    if (!row && !unknown)
      unknown = value;
    return rows[value] = row ? *row : addConstant(0, 1);
  }

  /// True where the require holds or is not reached.
  Row translate(RequireOp require) {
    Row holds = translate(require.getCondition());
    for (Region *region = require->getParentRegion();
         region != &kernel.getBody(); region = region->getParentRegion()) {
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

  TensorMapDescription translate(TensorMapOp map) {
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

  Row addGridSize(Row axis) { return add(Opcode::NumPrograms, 32, {axis}); }

  Row addConstant(Bits value, unsigned width) {
    return add(Opcode::Constant, width, {}, value);
  }

private:
  Row add(Opcode opcode, unsigned width, std::array<Row, 3> operands,
          Bits constant = 0) {
    auto [entry, isNew] =
        numbers.try_emplace({opcode, width, operands, constant}, table.size());
    if (isNew)
      table.push_back({opcode, width, operands, constant});
    return entry->second;
  }

  std::optional<Row> getArgumentNumber(Value value) {
    auto argument = dyn_cast<BlockArgument>(value);
    if (!argument || argument.getOwner()->getParentOp() != kernel)
      return std::nullopt;
    return argument.getArgNumber();
  }

  std::optional<Row> translateExtent(Value buffer, Row dimension,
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

  /// The kernel computes a row-major stride from the extents, and so must this:
  /// a caller may give any stride to a dimension of one element.
  std::optional<Row> translateStride(Value buffer, Row dimension,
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

  std::optional<Row> translateComparison(arith::CmpIOp compare) {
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

  std::optional<Row> translateArithmetic(Operation *op, unsigned width) {
    std::optional<Opcode> opcode = parseOpcode(op->getName().stripDialect());
    if (!isa<arith::ArithDialect>(op->getDialect()) || !opcode ||
        !usesRows(*opcode))
      return std::nullopt;
    std::array<Row, 3> operands = {};
    for (auto [row, operand] : llvm::zip(operands, op->getOperands()))
      row = translate(operand);
    return add(*opcode, width, operands);
  }

  std::optional<Row> translateNew(Value value) {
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

  FuncOp kernel;
  std::vector<Expression> &table;
  DenseMap<Value, Row> rows;
  std::map<std::tuple<Opcode, unsigned, std::array<Row, 3>, Bits>, Row> numbers;
};
} // namespace

static FailureOr<ElementType> describeElement(Value value) {
  if (auto type = parseElementType(spell(getElementTypeOrSelf(value))))
    return *type;
  return report(value.getLoc(), Tag::Unsupported,
                "a launch cannot pass " + spell(value.getType()));
}

static std::vector<int64_t> describeMeasures(ArrayRef<int64_t> measures) {
  std::vector<int64_t> described = measures;
  llvm::replace(described, ShapedType::kDynamic, dynamic);
  return described;
}

static LogicalResult describeArguments(FuncOp kernel,
                                       KernelDescription &description) {
  for (BlockArgument value : kernel.getArguments()) {
    ArgumentDescription &argument = description.arguments.emplace_back();
    FailureOr<ElementType> type = describeElement(value);
    if (failed(type))
      return failure();
    argument.name = getBufferName(value);
    argument.type = *type;
    auto buffer = dyn_cast<MemRefType>(value.getType());
    if (!buffer)
      continue;
    argument.isBuffer = true;
    argument.extents = describeMeasures(buffer.getShape());
    if (!isRowMajor(buffer))
      argument.strides = describeMeasures(getBufferStrides(buffer));
    argument.alignment = getBufferAlignment(value);
    argument.written = isWritten(value);
  }
  return success();
}

static LogicalResult describeWorkspaces(FuncOp kernel, TableBuilder &table,
                                        KernelDescription &description) {
  for (WorkspaceOp op : kernel.getOps<WorkspaceOp>()) {
    FailureOr<ElementType> type = describeElement(op);
    if (failed(type))
      return failure();
    WorkspaceDescription workspace = {
        getBufferName(op), *type, {}, op.getZeroed()};
    auto operand = op.getExtents().begin();
    for (int64_t extent : op.getType().getShape())
      workspace.extents.push_back(ShapedType::isDynamic(extent)
                                      ? table.translate(*operand++)
                                      : table.addConstant(extent, 64));
    description.workspaces.push_back(std::move(workspace));
  }
  return success();
}

/// A map that the device builds has a place for each block in a workspace.
static void describeTensorMaps(FuncOp kernel, TableBuilder &table,
                               KernelDescription &description) {
  kernel.walk([&](TensorMapOp map) {
    if (!map.getOnDevice())
      return description.tensorMaps.push_back(table.translate(map));
    description.workspaces.push_back(
        {"tensor maps of " + getBufferName(map.getBuffer()),
         ElementType::I8,
         {table.addGridSize(2), table.addGridSize(1), table.addGridSize(0),
          table.addConstant(tensorMapBytes, 64)}});
  });
}

static std::vector<ParameterDescription> describeParameters(FuncOp kernel) {
  using Kind = ParameterDescription::Kind;
  std::vector<ParameterDescription> described;
  uint32_t workspaces = 0, maps = 0;
  for (const Parameter &parameter : getParameters(kernel)) {
    auto addOfArgument = [&](Kind kind) {
      described.push_back({kind,
                           cast<BlockArgument>(parameter.value).getArgNumber(),
                           parameter.dimension});
    };
    switch (parameter.kind) {
    case Parameter::Kind::Scalar:
      addOfArgument(Kind::Scalar);
      break;
    case Parameter::Kind::Address:
      addOfArgument(Kind::Address);
      break;
    case Parameter::Kind::Extent:
      addOfArgument(Kind::Extent);
      break;
    case Parameter::Kind::Stride:
      addOfArgument(Kind::Stride);
      break;
    case Parameter::Kind::TensorMap:
      described.push_back({Kind::TensorMap, maps++});
      break;
    case Parameter::Kind::MapStorage:
    case Parameter::Kind::Workspace:
      described.push_back({Kind::Workspace, workspaces++});
      break;
    case Parameter::Kind::FaultRecord:
      described.push_back({Kind::FaultRecord});
      break;
    }
  }
  return described;
}

static FaultSite describeFaultSite(Operation *op) {
  FaultSite site;
  site.location = getSourceLocation(op->getLoc());
  site.shape = getTileShape(op->getOperand(0).getType());
  site.tag = getSpelling(Tag::OutOfBounds);
  if (auto guard = dyn_cast<GuardOp>(op)) {
    site.message = guard.getMessage();
    site.isGuard = true;
    return site;
  }
  auto assertion = cast<AssertOp>(op);
  site.message = assertion.getMessage();
  if (assertion.getFault() == FaultKind::Assert ||
      assertion.getFault() == FaultKind::Step)
    site.tag = "assert";
  else if (assertion.getFault() == FaultKind::Misaligned)
    site.tag = getSpelling(Tag::MisalignedVector);
  return site;
}

FailureOr<KernelDescription> mlir::kernel::describe(FuncOp kernel) {
  KernelDescription description;
  description.name = kernel.getName();
  description.entry = getEntryName(kernel);
  description.threads = kernel.getNumWarps() * warpSize;
  description.sharedBytes = getSharedBytes(kernel);
  description.mayAlias = kernel.getMayAlias();
  description.cooperative = bool(findGridCounter(kernel));
  description.prints =
      kernel.walk([](PrintOp) { return WalkResult::interrupt(); })
          .wasInterrupted();
  description.parameters = describeParameters(kernel);
  for (Operation *site : getFaultSites(kernel))
    description.faultSites.push_back(describeFaultSite(site));

  TableBuilder table(kernel, description.expressions);
  if (failed(describeArguments(kernel, description)) ||
      failed(describeWorkspaces(kernel, table, description)))
    return failure();
  describeTensorMaps(kernel, table, description);
  kernel.walk([&](RequireOp require) {
    description.requirements.push_back(
        {table.translate(require), require.getMessage().str(),
         getSourceLocation(require.getLoc()), require.getOptimistic()});
  });
  if (table.unknown)
    return report(table.unknown.getLoc(), Tag::Unsupported,
                  "the launcher needs this value, but cannot compute it");
  return description;
}
