//===- Context.h - The dialects that can be read --------------------------===//

#ifndef KERNEL_INPUT_CONTEXT_H
#define KERNEL_INPUT_CONTEXT_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace mlir::kernel {

/// Every dialect that input or lowered code may hold, and their translations to
/// LLVM IR.
void registerDialects(DialectRegistry &registry);

/// A single-threaded context with those dialects.
std::unique_ptr<MLIRContext> createContext();

/// The module in bytecode that the compiler wrote for the simulator. The
/// context is `createContext`'s.
OwningOpRef<ModuleOp> readLowered(StringRef code, MLIRContext &context);

} // namespace mlir::kernel

#endif // KERNEL_INPUT_CONTEXT_H
