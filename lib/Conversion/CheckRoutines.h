//===- CheckRoutines.h - The functions that check mode's code calls -------===//
//
// Each is written for one kernel when it is first asked for. A kernel has one
// call for each test, so its code grows by little. Addresses are i64s.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_CONVERSION_CHECKROUTINES_H
#define KERNEL_LIB_CONVERSION_CHECKROUTINES_H

#include "ThreadBuilder.h"

namespace mlir::kernel {

/// Accesses of one kind do not race with each other, unless they are stores.
enum class AccessKind : uint8_t { Store, Load, Atomic, Unordered };

/// What the shadow keeps for each granule of some buffers: a word for the last
/// store, and two for each other kind that something could race with.
struct CellForm {
  uint32_t granule = widestVectorBytes;
  std::array<bool, 4> hasKind = {};
  /// Whether blocks watch the buffer, by volatile loads or by the results of
  /// atomics.
  bool isPolled = false;

  bool has(AccessKind kind) const { return hasKind[size_t(kind)]; }
  /// The offset of the kind's words in a cell, if it has any.
  std::optional<int64_t> findWords(AccessKind kind) const;
  /// 0 if no accesses can race.
  uint32_t getBytes() const;

private:
  int64_t countWords(AccessKind kind) const;
};

class RoutineBuilder : public ThreadBuilder {
public:
  using ThreadBuilder::ThreadBuilder;

  Value toPointer(Value address);
  /// A fresh load sees what other blocks have written.
  Value load(Type type, Value address, bool isFresh = true);
  void store(Value value, Value address);
  Value update(LLVM::AtomicBinOp kind, Value address, Value value);
  /// Gives what was there.
  Value compareAndSwap(Value address, Value expected, Value value);
  Value run(LLVM::LLVMFuncOp routine, ValueRange arguments) {
    return LLVM::CallOp::create(*this, routine, arguments).getResult();
  }
};

class CheckRoutines {
public:
  /// `hasClocks` if anything in the kernel can order two blocks.
  CheckRoutines(LLVM::LLVMFuncOp kernel, const Architecture &target,
                bool hasClocks)
      : kernel(kernel), symbols(kernel->getParentOp()), target(target),
        hasClocks(hasClocks), types(kernel.getContext()) {}

  // CheckRoutines.cpp. `distance` is from a byte to its mark, or 0 for none.

  /// (enabled, address, distance) marks the bytes as written.
  LLVM::LLVMFuncOp getSetMarks(unsigned bytes);
  /// (enabled, address, distance, other) gives 255 for each unwritten byte.
  LLVM::LLVMFuncOp getLoadMarks(Type type, bool isFresh);
  /// (enabled, address, distance, offset, site, record) reports an unwritten
  /// byte.
  LLVM::LLVMFuncOp getTestMarks(unsigned bytes);
  /// (enabled, offset, site, record, period, filled, ...) reports a byte that
  /// is in a gap.
  LLVM::LLVMFuncOp getTestGaps(unsigned bytes, unsigned levels);

  // RaceRoutines.cpp

  /// (enabled, address, offset, cells, clocks, epoch, site, record, low, high)
  /// records an access and reports a race. The last two are a store's bits.
  LLVM::LLVMFuncOp getTestRace(const CellForm &form, AccessKind kind,
                               unsigned bytes);
  /// (enabled, key, clocks, epoch) passes the block's clock to a location's, or
  /// the other way.
  LLVM::LLVMFuncOp getSynchronize(bool releases);
  /// (enabled, key, clocks) gives whether it has locked a location's clock. It
  /// waits only so long.
  LLVM::LLVMFuncOp getLock();
  /// (locked, key, clocks)
  LLVM::LLVMFuncOp getUnlock();

private:
  using Body = function_ref<Value(RoutineBuilder &, ValueRange)>;
  /// A routine that is never inlined must have no loop, and call no such other.
  /// Its lanes could return apart (docs/workarounds.md).
  enum class Inlining : uint8_t { Never, Always };

  LLVM::LLVMFuncOp define(const Twine &name, Type result,
                          ArrayRef<Type> parameters, Inlining inlining,
                          Body body);
  /// (record, site, index, extent, cause) fills in the fault record.
  LLVM::LLVMFuncOp getReport();
  LLVM::LLVMFuncOp getReportRace();
  LLVM::LLVMFuncOp getFollowStore();

  struct Types {
    explicit Types(MLIRContext *context)
        : i1(IntegerType::get(context, 1)), i32(IntegerType::get(context, 32)),
          i64(IntegerType::get(context, 64)),
          pointer(LLVM::LLVMPointerType::get(context)) {}
    Type i1, i32, i64, pointer;
  };

  LLVM::LLVMFuncOp kernel;
  SymbolTable symbols;
  const Architecture &target;
  bool hasClocks;
  Types types;
  llvm::StringMap<LLVM::LLVMFuncOp> defined;
};

/// The bytes of an integer, a float or a vector of those.
unsigned getAccessBytes(Type type);

} // namespace mlir::kernel

#endif // KERNEL_LIB_CONVERSION_CHECKROUTINES_H
