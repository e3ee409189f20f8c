//===- Passes.td - The safety checks --------------------------------------===//

#ifndef KERNEL_CHECKS_PASSES_TD
#define KERNEL_CHECKS_PASSES_TD

include "kernel/Dialect/KernelPass.td"

def CheckBoundsPass
    : KernelPass<"kernel-check-bounds", "Normal", "Normal"> {
  let summary = "Prove every access inside each dimension of its buffer";
  let description = [{
    An access that cannot be proved is `[speculative-load]`, `[out-of-bounds]` or
    `[undecided]`, unless it may be guarded. Views and loop steps are proved too,
    or checked on the device.

    `unproved=guard` guards every access that is not proved. With `optimistic`, a
    guard that a test at launch can settle becomes an `{optimistic}` require. So
    does a check of the compiler's on launch values, outside loops and branches.
    A `{guarded}` access never adds any other kind of require. A guard that stays is
    made cheaper by such requires: that its buffer ends with a whole vector, and that
    the parts of its index that come from no table do not overflow.

    No `{optimistic}` require is made that one of `launches` would break.

    Requires: stage `normal`.

    Ensures: no enabled element leaves its buffer, given the `kernel.require`s,
    among them those that this pass adds so that index arithmetic cannot wrap.
  }];
  let options = [
    Option<"unproved", "unproved", "::mlir::kernel::Unproved",
           "::mlir::kernel::Unproved::Error",
           "What becomes of an access that cannot be proved",
           "::mlir::kernel::getUnprovedValues()">,
    Option<"optimistic", "optimistic", "bool", "false",
           "Replace guards by launch checks where those can settle them">,
    ListOption<"launches", "launches", "int64_t",
               "Launches to accept: for each, the grid's three sizes, and then each "
               "argument's bits, or its extents and its strides">,
  ];
}

def CheckRacesPass
    : KernelPass<"kernel-check-races", "Normal", "Normal"> {
  let summary = "Prove that blocks do not race in global memory";
  let description = [{
    It records a verdict for each tensor that the kernel writes, for the report.
    With `races=error`, a tensor that is not proved is a `[race]`, and what a proof
    assumes of the launch becomes a `kernel.require`.

    Requires: stage `normal`; run it before `--kernel-check-bounds`, whose guards
    only make masks harder to read.

    Ensures: with `races=error`, two blocks touch one byte, one of them writing, only
    across a grid barrier, or with two atomics, two `{unordered}` stores or two
    stores of equal bits.
  }];
  let options = [
    Option<"races", "races", "::mlir::kernel::Races",
           "::mlir::kernel::Races::Error",
           "What becomes of a tensor that is not proved",
           "::mlir::kernel::getRacesValues()">,
  ];
}

def PredicateLoadsPass
    : KernelPass<"kernel-predicate-loads", "Normal", "Normal"> {
  let summary = "Mask each speculative load with the selects that hide it";
  let description = [{
    Requires: stage `normal`.

    Ensures: no load is a `[speculative-load]`, unless the select's condition is
    made from what the load reads, or only after a write or inside a later loop,
    or more than elementwise ops and reshapes lie between the two.
  }];
}

def CheckInitializationPass
    : KernelPass<"kernel-check-initialization", "Normal", "Normal"> {
  let summary = "Refuse or zero-fill shared memory that is read before written";
  let description = [{
    A read that provably meets unwritten bytes, for some launch, is
    `[uninitialized-read]`. A buffer whose reads can be proved neither good nor
    bad is cleared when its life begins.

    Requires: stage `normal`.

    Ensures: no read sees what another buffer or launch left behind.
  }];
}

def CheckClusterRacesPass
    : KernelPass<"kernel-check-cluster-races", "Normal", "Normal"> {
  let summary = "Refuse accesses of a cluster that no barrier could separate";
  let description = [{
    A cluster barrier cannot stand inside a loop or a branch that the blocks may
    take differently. Two accesses in there that can conflict between blocks are
    a `[cluster-race]`.

    Requires: stage `normal`; run it after `--kernel-simplify`, so that it sees only
    the accesses that will run.

    Ensures: cluster barriers can separate all accesses that conflict.
  }];
}

def TrackUnwrittenPass
    : KernelPass<"kernel-track-unwritten", "Normal", "Normal"> {
  let summary = "For check mode, report each use of what nothing has written";
  let description = [{
    A load from a workspace that is not zeroed, or from one of the `unwritten`
    arguments, gets a twin that reads the marks of the same bytes. Each value that
    depends on such a load gets a tile that says which of its elements do, and a
    guard reports one that is stored, or decides a branch, a loop or an assert.

    Boxes that are stored, or loaded from those buffers or from the `strided`
    arguments, become masked accesses, since nothing can watch TMA.

    Requires: stage `normal`; run it before the bounds check, which proves the twins.

    Ensures: the same results.
  }];
  let options = [
    ListOption<"unwritten", "unwritten", "unsigned",
               "The arguments that may be partly unwritten">,
    ListOption<"strided", "strided", "unsigned",
               "The arguments that have gaps between their elements">,
  ];
}

def PrintIndicesPass
    : KernelPass<"kernel-print-indices", "Normal", "Scheduled", "Normal"> {
  let summary = "Remark on the range and regularity of each integer value";
  let description = [{
    Requires: any stage from `normal` on.

    Ensures: nothing more; it shows what the prover starts from.
  }];
}

#endif // KERNEL_CHECKS_PASSES_TD
