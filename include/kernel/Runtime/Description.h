//===- Description.h - All that a launcher knows of a kernel --------------===//
//
// The compiler writes it and the runtime reads it; docs/tools.md gives its JSON
// form. Reading validates it, so the rest of the runtime trusts its numbers.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_RUNTIME_DESCRIPTION_H
#define KERNEL_RUNTIME_DESCRIPTION_H

#include "kernel/Runtime/Error.h"
#include "kernel/Runtime/Expression.h"

namespace kernelopt {

/// An extent or a stride that the launch chooses.
constexpr int64_t dynamic = -1;

struct ArgumentDescription {
  std::string name;
  ElementType type = ElementType::I32;
  bool isBuffer = false;
  std::vector<int64_t> extents;
  /// Nothing if the buffer is row-major.
  std::optional<std::vector<int64_t>> strides;
  int64_t alignment = 1;
  bool written = false;
  /// It may not overlap, though the kernel is `mayAlias`.
  bool isApart = false;
};

/// One parameter of the entry point, as in kernel/Dialect/EntryPoint.h.
struct ParameterDescription {
  enum class Kind : uint8_t {
    Scalar,
    Address,
    Extent,
    Stride,
    Workspace,
    TensorMap,
    FaultRecord,
    // Only check mode has the rest. The first three are of a `CheckedBuffer`.
    /// Where its shadow would have the cell of address 0.
    Cells,
    /// The distance from each of its bytes to that byte's mark; 0 for none.
    Marks,
    /// One number of `ArgumentCheck::gaps`.
    Gaps,
    Clocks
  };
  Kind kind = Kind::Scalar;
  /// The number of the argument, the workspace or the tensor map.
  uint32_t index = 0;
  uint32_t dimension = 0;
};

struct Requirement {
  /// A row of the table, which includes the branches around the require.
  uint32_t condition = 0;
  std::string message;
  SourceLocation location;
  bool optimistic = false;
};

struct WorkspaceDescription {
  std::string name;
  ElementType type = ElementType::I32;
  /// Rows of the table.
  std::vector<uint32_t> extents;
  bool zeroed = false;
};

/// How the launcher builds a tensor map. The last dimension is contiguous.
struct TensorMapDescription {
  uint32_t argument = 0;
  /// Rows of the table. The offset counts bytes, and the strides elements.
  uint32_t offset = 0;
  std::vector<uint32_t> extents, strides;
  std::vector<uint32_t> box;
  uint32_t elementBytes = 1, swizzle = 0;
};

/// A `kernel.assert` or a `kernel.guard`.
struct FaultSite {
  /// "assert", "out-of-bounds" or "misaligned-vector".
  std::string tag;
  std::string message;
  SourceLocation location;
  /// A guard records an index and an extent.
  bool isGuard = false;
  /// Of the tile that is checked; empty for a scalar.
  std::vector<int64_t> shape;
  /// The selects that may discard what a guarded load reads.
  std::vector<SourceLocation> selects;
  /// Where its tile begins in the author's, if it is a later part of one.
  std::vector<int64_t> origin;
  /// Whether check mode made it. Its tag may then also be "race" or
  /// "uninitialized-read".
  bool isCheck = false;
};

/// An argument or a workspace of a kernel that is compiled for check mode.
struct CheckedBuffer {
  bool isWorkspace = false;
  uint32_t index = 0;
  /// Whether a load or an atomic reads it, and whether loads read its marks.
  bool isRead = false, loadsMarks = false;
  /// Its shadow has `cellBytes`, which may be 0, for each `granule` bytes.
  uint32_t granule = 1, cellBytes = 0;
};

struct CheckDescription {
  /// Whether the code looks for races between blocks. Otherwise that is left
  /// to the simulator.
  bool findsRaces = false;
  std::vector<CheckedBuffer> buffers;
  /// The loads that may read what nothing has written, each with the name of
  /// its buffer as the message.
  std::vector<FaultSite> loads;
};

struct KernelDescription {
  std::string name;
  /// The function's name in the PTX and in the lowered module.
  std::string entry;
  /// That of its program.
  std::string architecture;
  uint32_t threads = 0;
  /// The blocks of a cluster; 0 if the description does not say.
  uint32_t clusterSize = 0;
  int64_t sharedBytes = 0;
  bool mayAlias = false;
  /// Arguments may then overlap only by being the same tensor.
  bool onlyInPlace = false;
  bool prints = false;
  /// Whether all its blocks must run at once, as a grid barrier needs.
  bool cooperative = false;
  /// Whether it waits by itself for the kernel before it in the stream.
  bool startsEarly = false;
  std::vector<ArgumentDescription> arguments;
  std::vector<ParameterDescription> parameters;
  std::vector<Expression> expressions;
  std::vector<Requirement> requirements;
  std::vector<WorkspaceDescription> workspaces;
  std::vector<TensorMapDescription> tensorMaps;
  std::vector<FaultSite> faultSites;
  /// Nothing outside check mode.
  std::optional<CheckDescription> check;
};

/// The kernels of one file.
struct ProgramDescription {
  /// It rises whenever a reader of the old form would misread the new. Every
  /// earlier one is still read.
  static constexpr int64_t version = 1;

  std::string architecture;
  std::vector<KernelDescription> kernels;

  /// The kernel called `name`, or the only kernel if `name` is empty.
  Result<const KernelDescription *> find(std::string_view name) const;
};

std::string toJSON(const ProgramDescription &program);
Result<ProgramDescription> parseDescription(std::string_view json);

/// `code` with the description as a block of comments: before PTX, or after a
/// cubin, where readers of ELF do not look.
std::string embedDescription(const ProgramDescription &program,
                             std::string_view code);
Result<ProgramDescription> extractDescription(std::string_view code);

bool isCubin(std::string_view code);
/// Whether it begins as a cubin does, or as the PTX of this compiler.
bool isGpuCode(std::string_view code);

} // namespace kernelopt

#endif // KERNEL_RUNTIME_DESCRIPTION_H
