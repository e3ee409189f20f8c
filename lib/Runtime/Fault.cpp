//===- Fault.cpp - What a kernel leaves behind when a check fails ---------===//

#include "kernel/Runtime/Fault.h"

#include "kernel/Runtime/CheckMode.h"

using namespace kernelopt;

/// "element 5", or "element [1, 2]" of a tile with several dimensions.
static std::string describeElement(const FaultSite &site, int64_t number) {
  std::string coordinates;
  for (size_t dimension = site.shape.size(); dimension-- > 0;) {
    int64_t position = dimension ? number % site.shape[dimension] : number;
    if (dimension < site.origin.size())
      position += site.origin[dimension];
    coordinates.insert(0, (dimension ? ", " : "") + std::to_string(position));
    number /= site.shape[dimension];
  }
  return site.shape.size() == 1 ? "element " + coordinates
                                : "element [" + coordinates + "]";
}

Error kernelopt::decodeFault(const KernelDescription &kernel,
                             const FaultRecord &record) {
  if (kernel.check && record.site < kernel.faultSites.size() &&
      kernel.faultSites[record.site].isCheck)
    return decodeCheckFault(kernel, record);
  bool overflowed = record.cause & 1;
  uint32_t select = record.cause >> 1;
  if (record.site >= kernel.faultSites.size() ||
      select > kernel.faultSites[record.site].selects.size())
    return makeError(ErrorKind::Fault, "kernel '" + kernel.name +
                                           "' left a damaged fault record");
  const FaultSite &site = kernel.faultSites[record.site];
  std::string text =
      (site.tag == "assert" ? "assertion failed: " : "") + site.message;
  if (select)
    text += " where a select discards it";
  if (overflowed)
    text += ", since the arithmetic of its index overflows";
  Error error = makeError(ErrorKind::Fault, text, site.location,
                          select ? "speculative-load" : site.tag);
  error.block = record.block;
  auto addNote = [&](const SourceLocation &location, const std::string &note) {
    error.message += "\n" + location.getPrefix() + "note: " + note;
  };

  auto [x, y, z] = record.block;
  addNote(site.location, "in block (" + std::to_string(x) + ", " +
                             std::to_string(y) + ", " + std::to_string(z) +
                             ") of kernel '" + kernel.name + "'");
  if (!site.shape.empty())
    error.message +=
        ", at " + describeElement(site, record.element) + " of the tile";
  if (site.isGuard)
    error.message += (overflowed ? ": the index wraps to " : ": index ") +
                     std::to_string(record.index) + ", extent " +
                     std::to_string(record.extent);
  if (select)
    addNote(site.selects[select - 1],
            "pass this select's condition as the load's mask");
  if (overflowed)
    addNote(site.location, "compute the offset in 64 bits; arithmetic that is "
                           "meant to wrap should be unsigned");
  return error;
}
