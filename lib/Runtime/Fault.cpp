//===- Fault.cpp - What a kernel leaves behind when a check fails ---------===//

#include "kernel/Runtime/Fault.h"

using namespace kernelopt;

/// "element 5", or "element [1, 2]" of a tile with several dimensions.
static std::string describeElement(std::span<const int64_t> shape,
                                   int64_t number) {
  if (shape.size() == 1)
    return "element " + std::to_string(number);
  std::string coordinates;
  for (size_t dimension = shape.size(); dimension-- > 0;) {
    coordinates.insert(0, (dimension ? ", " : "") +
                              std::to_string(number % shape[dimension]));
    number /= shape[dimension];
  }
  return "element [" + coordinates + "]";
}

Error kernelopt::decodeFault(const KernelDescription &kernel,
                             const FaultRecord &record) {
  if (record.site >= kernel.faultSites.size())
    return makeError(ErrorKind::Fault, "kernel '" + kernel.name +
                                           "' left a damaged fault record");
  const FaultSite &site = kernel.faultSites[record.site];
  Error error = makeError(ErrorKind::Fault,
                          (site.tag == "assert" ? "assertion failed: " : "") +
                              site.message,
                          site.location, site.tag);
  error.block = record.block;

  auto [x, y, z] = record.block;
  error.message += "\n" + site.location.getPrefix() + "note: in block (" +
                   std::to_string(x) + ", " + std::to_string(y) + ", " +
                   std::to_string(z) + ") of kernel '" + kernel.name + "'";
  if (!site.shape.empty())
    error.message +=
        ", at " + describeElement(site.shape, record.element) + " of the tile";
  if (site.isGuard)
    error.message += ": index " + std::to_string(record.index) + ", extent " +
                     std::to_string(record.extent);
  return error;
}
