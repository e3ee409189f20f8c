//===- CheckMode.h - Launching a kernel that checks its own accesses ------===//
//
// docs/check-mode.md says what is checked. Such a kernel takes more parameters:
// shadow memory that belongs to one launch, and what the caller knows of each
// argument.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_RUNTIME_CHECKMODE_H
#define KERNEL_RUNTIME_CHECKMODE_H

#include "kernel/Runtime/Fault.h"
#include "kernel/Runtime/LaunchChecks.h"

namespace kernelopt {

/// The shadow holds vector clocks: first those of atomic locations, which share
/// them by address, and then one for each block. Blocks share a clock's slots.
namespace clocks {
constexpr int64_t slots = 64, bytes = 4 * slots;
/// A prime, so that no stride makes locations share.
constexpr int64_t locations = 16381;
/// Before them all come 4 bytes for each of those, which lock it.
constexpr int64_t lockBytes = 1 << 16;
} // namespace clocks

/// Where a launch's shadow lies in one allocation, which starts as zeros.
class ShadowLayout {
public:
  /// `workspace` is the address of the memory that `layout` divides.
  static Result<ShadowLayout> make(const KernelDescription &kernel,
                                   const Grid &grid,
                                   std::span<const Argument> arguments,
                                   std::span<const ArgumentCheck> checks,
                                   const WorkspaceLayout &layout,
                                   Address workspace);

  int64_t getBytes() const { return bytes; }
  /// Fills in the parameters that only check mode has.
  void pass(const KernelDescription &kernel, Address shadow,
            std::span<uint64_t> parameters) const;

private:
  struct Buffer {
    Address begin = 0, end = 0;
    ArgumentCheck given = {};
    /// From the shadow's start to where the cell of address 0 would be, and to
    /// a workspace's marks.
    uint64_t cells = 0, marks = 0;
  };

  /// Gives the offset of that many new bytes.
  uint64_t reserve(uint64_t count, uint64_t each);
  Status placeCells(const KernelDescription &kernel);

  std::vector<Buffer> buffers;
  int64_t bytes = 0;
};

/// One of two accesses that race.
struct Racer {
  /// Nothing if it is not known.
  std::optional<std::array<uint32_t, 3>> block;
  /// "writes 'out'"; empty if it is not known.
  std::string action;
  SourceLocation location;
};

/// What is said of a race between blocks at byte `offset` of the buffer that
/// `later` names. `severity` is "error" or "warning".
Error describeRace(const std::string &kernel, const Racer &later,
                   const Racer &earlier, int64_t offset,
                   std::string_view severity = "error");

/// The fault of a record whose site is one of check mode's.
Error decodeCheckFault(const KernelDescription &kernel,
                       const FaultRecord &record);

} // namespace kernelopt

#endif // KERNEL_RUNTIME_CHECKMODE_H
