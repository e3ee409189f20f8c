//===- Passes.td - Normalization and the safety checks --------------------===//

#ifndef KERNEL_CHECKS_PASSES_TD
#define KERNEL_CHECKS_PASSES_TD

include "mlir/Pass/PassBase.td"

class ChecksPass<string flag> : Pass<flag, "::mlir::ModuleOp"> {
  let dependentDialects = ["::mlir::kernel::KernelDialect"];
}

def NormalizePass : ChecksPass<"kernel-normalize"> {
  let summary = "Bring every kernel into the form that all other passes expect";
  let description = [{
    Refuses what is past a `[limit]`, `[unsupported]` or a `[mutable-global]`.
    Then inlines calls, strips poison flags and any earlier schedule, and carries
    indices rather than pointers through selects and control flow. A choice
    between buffers becomes a tag, and one masked access for each buffer. A load
    on which a `while` may wait becomes volatile.

    Requires: nothing. Every other pass runs it first if the input needs it.

    Ensures: each access's pointer comes straight from a `global_ptr` or
    `local_ptr`, whose buffer comes straight from its definition.
  }];
}

def CheckBoundsPass : ChecksPass<"kernel-check-bounds"> {
  let summary = "Prove every access inside each dimension of its buffer";
  let description = [{
    An access that cannot be proved is `[speculative-load]`, `[out-of-bounds]` or
    `[undecided]`, unless it may be guarded. Views and loop steps are proved too,
    or checked on the device.

    `unproved=guard` guards every access that is not proved. With `optimistic`, a
    guard that a test at launch can settle becomes an `{optimistic}` require. So
    does a check of the compiler's on launch values, outside loops and branches.
    A `{guarded}` access never adds any other kind of require.

    Requires: normal form.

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
  ];
}

def PredicateLoadsPass : ChecksPass<"kernel-predicate-loads"> {
  let summary = "Mask each speculative load with the selects that hide it";
  let description = [{
    Requires: normal form.

    Ensures: no load is a `[speculative-load]`, unless the select's condition is
    made from what the load reads, or only after a write or inside a later loop,
    or more than elementwise ops and reshapes lie between the two.
  }];
}

def CheckInitializationPass : ChecksPass<"kernel-check-initialization"> {
  let summary = "Refuse or zero-fill shared memory that is read before written";
  let description = [{
    A read that provably meets unwritten bytes, for some launch, is
    `[uninitialized-read]`. A buffer whose reads can be proved neither good nor
    bad is cleared when its life begins.

    Requires: normal form.

    Ensures: no read sees what another buffer or launch left behind.
  }];
}

def SimplifyPass : ChecksPass<"kernel-simplify"> {
  let summary = "Fold constants, merge repeats and drop unused values";
  let description = [{
    Unlike `--canonicalize`, it keeps the dialect's total arithmetic, and never
    turns a branch into a select.

    Requires: normal form; run it after the checks, which see dead loads too.

    Ensures: the same results. Every `while` that can be reached stays, since it
    may not end.
  }];
}

def CheckClusterRacesPass : ChecksPass<"kernel-check-cluster-races"> {
  let summary = "Refuse accesses of a cluster that no barrier could separate";
  let description = [{
    A cluster barrier cannot stand inside a loop or a branch that the blocks may
    take differently. Two accesses in there that can conflict between blocks are
    a `[cluster-race]`.

    Requires: normal form; run it after `--kernel-simplify`, so that it sees only
    the accesses that will run.

    Ensures: cluster barriers can separate all accesses that conflict.
  }];
}

def PrintIndicesPass : ChecksPass<"kernel-print-indices"> {
  let summary = "Remark on the range and regularity of each integer value";
  let description = [{
    Requires: normal form.

    Ensures: nothing more; it shows what the prover starts from.
  }];
}

#endif // KERNEL_CHECKS_PASSES_TD
