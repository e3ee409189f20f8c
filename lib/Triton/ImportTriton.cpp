//===- ImportTriton.cpp - A kernel for each public tt.func ----------------===//

#include "Importer.h"
#include "Preparation.h"
#include "kernel/Dialect/Aliasing.h"
#include "kernel/Dialect/Async.h"
#include "kernel/Dialect/GridCounter.h"
#include "kernel/Triton/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::kernel {
#define GEN_PASS_DEF_IMPORTTRITONPASS
#include "kernel/Triton/Passes.h.inc"
} // namespace mlir::kernel

using namespace mlir;
using namespace mlir::kernel;

bool mlir::kernel::isTritonKernel(Operation *op) {
  auto function = dyn_cast<tt::FuncOp>(op);
  return function && function.isPublic();
}

static bool isPlainTile(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && !tensor.getEncoding() &&
         isTile(tensor.clone(IntegerType::get(type.getContext(), 1)));
}

static bool isSupported(Type type) {
  if (RankedTensorType box = tt::getBox(type))
    return isPlainTile(box) && isElement(box.getElementType());
  if (isPlainTile(type))
    type = getElementTypeOrSelf(type);
  auto pointer = dyn_cast<tt::PointerType>(type);
  return isElement(pointer ? pointer.getPointee() : type);
}

/// The rest of the importer takes every type for one of the dialect's.
static LogicalResult checkTypes(tt::FuncOp function) {
  auto check = [](Operation *op) -> WalkResult {
    SmallVector<Value> made(op->getResults());
    for (Region &region : op->getRegions())
      llvm::append_range(made, region.getArguments());
    for (Value value : made) {
      if (isSupported(value.getType()))
        continue;
      if (tt::isPointers(value.getType()) &&
          tt::isPointers(tt::getPointeeLike(value.getType())))
        return refusePointerTable(value.getLoc());
      return report(value.getLoc(), Tag::Unsupported,
                    "Triton's type " + spell(value.getType()) +
                        " is not supported");
    }
    return success();
  };
  return failure(function->walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

/// A name for each argument, no two alike. Triton 3.6 gives a descriptor's
/// extents and strides, and the members of a tuple, one name.
static SmallVector<Location> nameArguments(tt::FuncOp function) {
  SmallVector<Location> locations;
  llvm::StringSet<> taken;
  for (BlockArgument argument : function.getArguments()) {
    auto named = dyn_cast<NameLoc>(argument.getLoc());
    std::string stem = named ? named.getName().str()
                             : "arg" + std::to_string(argument.getArgNumber());
    std::string name = stem;
    for (unsigned copy = 1; !taken.insert(name).second; ++copy)
      name = stem + "." + std::to_string(copy);
    locations.push_back(
        NameLoc::get(StringAttr::get(function.getContext(), name),
                     named ? named.getChildLoc() : argument.getLoc()));
  }
  return locations;
}

static LogicalResult declareKernel(tt::FuncOp function, Importer &importer) {
  SmallVector<Type> types;
  for (BlockArgument argument : function.getArguments()) {
    Type type = tt::getBaseType(argument.getType());
    if (isa<ShapedType>(type) || (tt::getBox(argument.getType()) &&
                                  !isa<tt::DescriptorType>(argument.getType())))
      return report(argument.getLoc(), Tag::Unsupported,
                    "an argument cannot have type " +
                        spell(argument.getType()));
    if (auto pointer = dyn_cast<tt::PointerType>(type))
      type = MemRefType::get({ShapedType::kDynamic}, pointer.getPointee());
    types.push_back(type);
  }
  if (function.getNumResults())
    return report(function.getLoc(), Tag::Unsupported,
                  "a kernel cannot return a value");

  const TritonOptions &options = importer.options;
  auto kernel = FuncOp::create(
      importer, TypeRange(), ValueRange(),
      {importer.getNamedAttr("sym_name", function.getSymNameAttr()),
       importer.getNamedAttr(
           "function_type",
           TypeAttr::get(importer.getFunctionType(types, {})))});
  if (options.warps)
    kernel.setNumWarps(*options.warps);
  if (options.stages)
    kernel->setAttr(stagesAttrName, importer.getI64IntegerAttr(
                                        std::max<int64_t>(*options.stages, 1)));
  // Triton leaves the number to `ptxas`, which takes the nearest that it can.
  if (options.registers)
    kernel.setMaxRegisters(std::clamp<int64_t>(*options.registers, 24, 255));
  kernel.setMayAlias(options.mayAlias);
  if (options.overlapping)
    kernel->setAttr(overlappingAttrName,
                    importer.getI64IntegerAttr(*options.overlapping));
  if (options.isCooperative)
    kernel->setAttr(cooperativeAttrName, importer.getUnitAttr());
  importer.createBlock(&kernel.getBody(), {}, types, nameArguments(function));
  importer.kernel = kernel;
  return success();
}

/// Has the launcher check an argument's divisibility, and defines it unless it
/// is a descriptor.
static void importArgument(BlockArgument argument, Importer &importer) {
  FuncOp kernel = importer.kernel;
  unsigned position = argument.getArgNumber();
  Value value = kernel.getArgument(position);
  auto hint = importer.function.getArgAttrOfType<IntegerAttr>(
      position, "tt.divisibility");
  int64_t divisor =
      hint ? int64_t(hint.getValue().getLimitedValue(1 << 30)) : 1;
  if (auto buffer = dyn_cast<MemRefType>(value.getType())) {
    int64_t align = isa<tt::DescriptorType>(argument.getType())
                        ? widestVectorBytes
                        : getElementBytes(buffer.getElementType());
    align = std::max(align, divisor & -divisor);
    kernel.setArgAttr(position, alignAttrName,
                      importer.getI64IntegerAttr(align));
    value = getBasePointer(argument, importer);
  } else if (divisor > 1 && isIndices(value.getType()) &&
             llvm::isIntN(value.getType().getIntOrFloatBitWidth(), divisor)) {
    Value excess = importer.apply<arith::RemSIOp>(value, divisor);
    RequireOp::create(importer,
                      importer.compare(arith::CmpIPredicate::eq, excess, 0),
                      cast<NameLoc>(value.getLoc()).getName().str() +
                          " is a multiple of " + std::to_string(divisor));
  }
  if (!isa<tt::DescriptorType>(argument.getType()))
    importer.define(argument, value);
}

static LogicalResult expectDescriptors(tt::FuncOp function, StringRef option,
                                       ArrayRef<int64_t> positions) {
  for (int64_t position : positions)
    if (position >= function.getNumArguments() ||
        !isa<tt::DescriptorType>(function.getArgumentTypes()[position]))
      return function.emitError() << "'" << option << "' names argument "
                                  << position << ", which is not a descriptor";
  return success();
}

static LogicalResult importFunction(tt::FuncOp function,
                                    const TritonOptions &options) {
  if (failed(checkTypes(function)) ||
      failed(expectDescriptors(function, "nan_padding", options.nanPadding)) ||
      failed(expectDescriptors(function, "wrapping", options.wrapping)))
    return failure();
  Importer importer(function, options);
  if (failed(declareKernel(function, importer)))
    return failure();
  for (BlockArgument argument : function.getArguments()) {
    importer.setLoc(argument.getLoc());
    importArgument(argument, importer);
  }
  for (BlockArgument argument : function.getArguments()) {
    importer.setLoc(argument.getLoc());
    if (isa<tt::DescriptorType>(argument.getType()) &&
        failed(importHostDescriptor(argument, importer)))
      return failure();
  }
  importer.setLoc(function.getLoc());
  if (failed(importer.importOps(function.front())))
    return failure();
  ReturnOp::create(importer);
  return verify(importer.kernel);
}

namespace {
struct ImportTriton : kernel::impl::ImportTritonPassBase<ImportTriton> {
  using Base::Base;

  /// Lifting branches writes these.
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registry.insert<cf::ControlFlowDialect, ub::UBDialect>();
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (!module.getOps<tt::FuncOp>().empty() && failed(importModule(module)))
      signalPassFailure();
  }

  FailureOr<TritonOptions> getOptions(ModuleOp module) {
    Attribute stated = module->getAttr(tritonVersionAttrName);
    std::string release = version;
    if (auto text = dyn_cast_or_null<StringAttr>(stated); release.empty())
      release = text ? text.str() : stated ? spell(stated) : "";
    if ((stated || !release.empty()) &&
        failed(checkTritonVersion(release, module.getLoc())))
      return failure();
    FailureOr<TritonOptions> options = TritonOptions::read(module);
    if (failed(options))
      return failure();
    auto prefer = [](auto &flag, auto &option) {
      if (flag.hasValue())
        option = flag.getValue();
    };
    prefer(warps, options->warps);
    prefer(stages, options->stages);
    prefer(registers, options->registers);
    prefer(mayAlias, options->mayAlias);
    prefer(fuses, options->fuses);
    return options;
  }

  LogicalResult importModule(ModuleOp module) {
    FailureOr<TritonOptions> options = getOptions(module);
    if (failed(options) || failed(flattenFunctions(module)))
      return failure();
    for (tt::FuncOp function :
         llvm::make_early_inc_range(module.getOps<tt::FuncOp>())) {
      if (function.isPublic() && failed(importFunction(function, *options)))
        return failure();
      function.erase();
    }
    module->removeAttr(tritonOptionsAttrName);
    module->removeAttr(tritonVersionAttrName);
    return success();
  }
};
} // namespace
