//===- Passes.td - Normalization and simplification -----------------------===//

#ifndef KERNEL_TRANSFORMS_PASSES_TD
#define KERNEL_TRANSFORMS_PASSES_TD

include "kernel/Dialect/KernelPass.td"

def NormalizePass : KernelPass<"kernel-normalize", "Source", "Normal", "Normal"> {
  let summary = "Bring every kernel into the form that all other passes expect";
  let description = [{
    Refuses what is past a `[limit]`, `[unsupported]` or a `[mutable-global]`.
    Then inlines calls, strips poison flags, and carries
    indices rather than pointers through selects and control flow. A choice
    between buffers becomes a tag, and one masked access for each buffer. A load
    on which a `while` may wait becomes volatile.

    Requires: stage `source` or `normal`.

    Ensures: stage `normal`. Each access's pointer comes straight from a `global_ptr` or
    `local_ptr`, whose buffer comes straight from its definition.
  }];
}

def SimplifyPass : KernelPass<"kernel-simplify", "Normal", "Normal"> {
  let summary = "Fold constants, merge repeats and drop unused values";
  let description = [{
    Unlike `--canonicalize`, it keeps the dialect's total arithmetic, and never
    turns a branch into a select.

    Requires: stage `normal`; run it after the checks, which see dead loads too.

    Ensures: the same results. Every `while` that can be reached stays, since it
    may not end.
  }];
}

#endif // KERNEL_TRANSFORMS_PASSES_TD
