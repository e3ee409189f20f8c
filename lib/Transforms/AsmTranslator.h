//===- AsmTranslator.h - Inline PTX, as one op for each instruction -------===//
//
// Registers become SSA values, so ptxas never sees the author's text, and what
// runs is exactly what was understood:
//
//   setp.gt.s32 p, $1, 0;    %p = kernel.intrinsic "setp.gt.s32"(%x, %zero)
//   @p popc.b32 $0, $1;      %n = kernel.intrinsic "popc.b32"(%x)
//                            %result = arith.select %p, %n, %zero
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_TRANSFORMS_ASMTRANSLATOR_H
#define KERNEL_LIB_TRANSFORMS_ASMTRANSLATOR_H

#include "kernel/Dialect/Composites.h"

namespace mlir::kernel {

/// Runs `text` on the registers `$0`, `$1` and so on, which are integers of one
/// shape, and leaves their last values there. Each statement and each declared
/// register takes one from `budget`.
LogicalResult translateAsm(StringRef text, MutableArrayRef<Value> registers,
                           int64_t &budget, CompositeBuilder &builder);

/// Fails with `[limit]` if `budget` has less than `amount` left.
LogicalResult spendOnAsm(int64_t &budget, int64_t amount, Location location);

/// "inline PTX `problem` [unsupported]".
InFlightDiagnostic refuseAsm(Location location, const Twine &problem);

} // namespace mlir::kernel

#endif // KERNEL_LIB_TRANSFORMS_ASMTRANSLATOR_H
