//===- PTX.cpp - Instructions that the NVVM dialect lacks -----------------===//

#include "kernel/Dialect/PTX.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"

using namespace mlir;

#include "kernel/Dialect/PTXDialect.cpp.inc"
#define GET_OP_CLASSES
#include "kernel/Dialect/PTXOps.cpp.inc"

void ptx::PTXDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "kernel/Dialect/PTXOps.cpp.inc"
      >();
}
