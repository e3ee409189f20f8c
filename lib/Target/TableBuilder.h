//===- TableBuilder.h - Launch values as rows of a table ------------------===//

#ifndef KERNEL_LIB_TARGET_TABLEBUILDER_H
#define KERNEL_LIB_TARGET_TABLEBUILDER_H

#include "kernel/Dialect/SchedOps.h"
#include "kernel/Runtime/Description.h"

#include <map>

namespace mlir::kernel {

/// Turns launch values into rows of the expression table, each distinct row
/// once.
class TableBuilder {
public:
  using Row = uint32_t;

  TableBuilder(FuncOp kernel, std::vector<kernelopt::Expression> &table)
      : kernel(kernel), table(table) {}

  /// A value that was met and that the launcher cannot compute, if any.
  Value unknown;

  Row translate(Value value);

  /// True where the require holds or is not reached.
  Row translate(RequireOp require);

  kernelopt::TensorMapDescription translate(TensorMapOp map);

  Row addGridSize(Row axis) {
    return add(kernelopt::Opcode::NumPrograms, 32, {axis});
  }

  Row addConstant(kernelopt::Bits value, unsigned width);

private:
  Row add(kernelopt::Opcode opcode, unsigned width, std::array<Row, 3> operands,
          kernelopt::Bits constant = 0);
  std::optional<Row> getArgumentNumber(Value value);
  std::optional<Row> translateExtent(Value buffer, Row dimension,
                                     unsigned width);

  /// The kernel computes a row-major stride from the extents, and so must this:
  /// a caller may give any stride to a dimension of one element.
  std::optional<Row> translateStride(Value buffer, Row dimension,
                                     unsigned width);
  std::optional<Row> translateComparison(arith::CmpIOp compare);
  std::optional<Row> translateArithmetic(Operation *op, unsigned width);
  std::optional<Row> translateNew(Value value);

  FuncOp kernel;
  std::vector<kernelopt::Expression> &table;
  DenseMap<Value, Row> rows;
  std::map<std::tuple<kernelopt::Opcode, unsigned, std::array<Row, 3>,
                      kernelopt::Bits>,
           Row>
      numbers;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_TARGET_TABLEBUILDER_H
