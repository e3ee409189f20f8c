//===- Options.cpp - How Triton would have compiled and launched a module -===//

#include "Options.h"

#include "kernel/Dialect/Diagnostics.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;
using namespace mlir::kernel;

LogicalResult mlir::kernel::checkTritonVersion(StringRef version,
                                               Location location) {
  auto [major, rest] = version.split('.');
  StringRef minor = rest.take_while(llvm::isDigit);
  if (major == "3" && (minor == "6" || minor == "9"))
    return success();
  return report(location, Tag::Unsupported,
                "this is the IR of Triton " + version +
                    ", and only that of 3.6 and 3.9 can be read");
}

static bool readValue(Attribute attribute, bool &flag) {
  auto given = dyn_cast<BoolAttr>(attribute);
  flag = !given || given.getValue();
  return given || isa<UnitAttr>(attribute);
}

static bool readValue(Attribute attribute, std::optional<int64_t> &count) {
  auto given = dyn_cast<IntegerAttr>(attribute);
  if (!given || isa<BoolAttr>(attribute) || given.getValue().isNegative())
    return false;
  count = int64_t(given.getValue().getLimitedValue(INT32_MAX));
  return true;
}

static bool readValue(Attribute attribute, SmallVector<int64_t> &positions) {
  auto given = dyn_cast<ArrayAttr>(attribute);
  return given && llvm::all_of(given, [&](Attribute each) {
           std::optional<int64_t> position;
           if (readValue(each, position))
             positions.push_back(*position);
           return position.has_value();
         });
}

/// Whether the option is known and its value is of its kind.
static bool readOption(NamedAttribute option, TritonOptions &options) {
  auto read = [&](StringRef name, auto &value) {
    return option.getName() == name && readValue(option.getValue(), value);
  };
  std::optional<int64_t> blocksPerProgram;
  return read("num_warps", options.warps) ||
         read("num_stages", options.stages) ||
         read("num_ctas", blocksPerProgram) ||
         read("maxnreg", options.registers) ||
         read("may_alias", options.mayAlias) ||
         read("overlapping", options.overlapping) ||
         read("fp_fusion", options.fuses) ||
         read("cooperative", options.isCooperative) ||
         read("pdl", options.startsEarly) ||
         read("nan_padding", options.nanPadding) ||
         read("wrapping", options.wrapping);
}

FailureOr<TritonOptions> TritonOptions::read(ModuleOp module) {
  TritonOptions options;
  Attribute given = module->getAttr(tritonOptionsAttrName);
  if (!given)
    return options;
  auto all = dyn_cast<DictionaryAttr>(given);
  if (!all)
    return module.emitError()
           << "'" << tritonOptionsAttrName << "' must be a dictionary";
  for (NamedAttribute option : all)
    if (!readOption(option, options))
      return report(module.getLoc(), Tag::Unsupported,
                    "'" + option.getName().getValue() + " = " +
                        spell(option.getValue()) + "' is not an option of '" +
                        tritonOptionsAttrName + "'");
  return options;
}
