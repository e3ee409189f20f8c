//===- CallBuilder.h - Building calls of the simulator's library ----------===//

#ifndef KERNEL_SIMULATOR_CALLBUILDER_H
#define KERNEL_SIMULATOR_CALLBUILDER_H

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace kernelopt::sim {

/// Declares each function of the library in `module` when it is first called.
class CallBuilder {
public:
  explicit CallBuilder(mlir::ModuleOp module);

  static mlir::LogicalResult replace(mlir::Operation *op, mlir::Value result);

  mlir::Value constant(uint32_t number);
  mlir::Value widen(mlir::Value value);
  mlir::Value advance(mlir::Value base, size_t bytes);
  mlir::Value load(mlir::Type type, mlir::Value address);
  void store(mlir::Value value, mlir::Value address);

  mlir::LLVM::LLVMFunctionType
  getFunctionType(mlir::Type result, mlir::ArrayRef<mlir::Type> inputs);

  /// Calls a function of the library. `result` is null if it gives nothing.
  mlir::Value call(mlir::StringRef name, mlir::Type result,
                   mlir::ValueRange operands);
  mlir::Value callInstead(mlir::Operation *op, mlir::StringRef name);

  mlir::ModuleOp module;
  mlir::ImplicitLocOpBuilder builder;
  mlir::Type i32, i64, pointer;

private:
  llvm::StringMap<mlir::LLVM::LLVMFuncOp> declarations;
};

} // namespace kernelopt::sim

#endif // KERNEL_SIMULATOR_CALLBUILDER_H
