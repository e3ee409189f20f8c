//===- Intrinsics.h - Functions of registers that the GPU computes --------===//
//
// PTX instructions that touch only registers, libdevice's functions, and the
// special registers. Nothing outside these tables can be named by a kernel, and
// each entry has a model, which the simulator and the audit run.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_INTRINSICS_INTRINSICS_H
#define KERNEL_INTRINSICS_INTRINSICS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringMap.h"

#include <functional>
#include <string>

namespace mlir::kernel {

struct Intrinsic {
  static constexpr unsigned mostOperands = 4;
  /// On inline assembly: the name under which its model is found.
  static constexpr llvm::StringLiteral attrName = "kernel.intrinsic";

  struct Register {
    /// 1 for a predicate, or else 16, 32 or 64.
    unsigned bits;
    /// Whether it is an f32 or an f64. Narrower floats are only their bits.
    bool isFloat = false;
    bool isSigned = false;
  };

  Register result;
  llvm::SmallVector<Register, mostOperands> operands;
  /// Takes and gives bits. What the hardware approximates is exact here.
  std::function<uint64_t(llvm::ArrayRef<uint64_t>)> model;
  /// As in "popc.b32 $0, $1;". Empty for a function of libdevice.
  std::string assembly = {};
  /// The oldest GPU that has it: 90 for sm_90.
  unsigned capability = 0;

  /// Each of these gives null for a name that is not in its table.
  ///
  /// "ex2.approx.ftz.f32", with the modifiers in any order. The truth table of
  /// a `lop3` must be a literal, so it is a modifier: "lop3.b32.248".
  static const Intrinsic *findInstruction(llvm::StringRef opcode);
  /// "__nv_j0f". Functions that `arith` or `math` has an op for are left out.
  static const Intrinsic *findFunction(llvm::StringRef symbol);
  /// "%globaltimer".
  static const Intrinsic *findRegister(llvm::StringRef name);
  /// Any of the three.
  static const Intrinsic *find(llvm::StringRef name);

  static const llvm::StringMap<Intrinsic> &getInstructions();
};

} // namespace mlir::kernel

#endif // KERNEL_INTRINSICS_INTRINSICS_H
