//===- Passes.td - Layouts, scratch, offsets and barriers -----------------===//

#ifndef KERNEL_SCHEDULE_PASSES_TD
#define KERNEL_SCHEDULE_PASSES_TD

include "mlir/Pass/PassBase.td"

class SchedulePass<string flag> : Pass<flag, "::mlir::ModuleOp"> {
  let dependentDialects = ["::mlir::kernel::KernelDialect"];
}

def StageDotsPass : SchedulePass<"kernel-stage-dots"> {
  let summary = "Choose each product's instruction, and stage its factors";
  let description = [{
    A product takes `wgmma` if the target has it and a warpgroup has 64 rows,
    else `mma.sync` if the types and extents fit it, else a loop of
    multiply-adds. Transposes of its factors, and an addition to its result,
    become part of it.

    Requires: normal form.

    Ensures: every `dot` fits `mma.sync`, every `async_dot` has its wait, and
    factors that come from memory are loaded from swizzled scratch.
  }];
  let dependentDialects = ["::mlir::kernel::KernelDialect",
                           "::mlir::math::MathDialect"];
  let options = [
    Option<"architecture", "arch", "std::string", "\"sm_90a\"", "The target">,
  ];
}

def PipelinePass : SchedulePass<"kernel-pipeline"> {
  let summary = "Make copies asynchronous, and load tiles some trips ahead";
  let description = [{
    A descriptor access goes to the copy engine where that is proved safe, and
    else becomes a masked access. In an `scf.for`, descriptor loads and the loads
    that products read get a ring of `kernel.stages` slots: the loop's attribute,
    or the kernel's, or 3. Any load does if the loop has that attribute. A
    product that only accumulates is left running for a trip.

    Where it declines, the access gets the reason as `kernel.declined`.

    Requires: normal form, without layouts.
    Ensures: no descriptor access is left, and each fill is waited for.
  }];
  let options = [
    Option<"architecture", "arch", "std::string", "\"sm_90a\"", "The target">,
    Option<"remarks", "remarks", "bool", "false",
           "Remark on each access that it declines">,
  ];
}

def AssignLayoutsPass : SchedulePass<"kernel-assign-layouts"> {
  let summary = "Decide which thread holds each element";
  let description = [{
    Values that must agree form a group, which takes the layout that makes its
    accesses cheapest. Index arithmetic is recomputed for each layout that uses
    it. A `convert_layout` stands on each edge that is left. A `{vector = N}` that
    no layout can honour is `[misaligned-vector]`.

    Requires: normal form.

    Ensures: every tile has a layout, and the kernel is `kernel.scheduled`.
  }];
}

def ExpandCollectivesPass : SchedulePass<"kernel-expand-collectives"> {
  let summary = "Make every exchange between warps an explicit shared access";
  let description = [{
    Requires: layouts, which it assigns if they are missing.

    Ensures: conversions, reductions, scans, asserts and the results of atomics
    need only shuffles.
  }];
}

def VectorizePass : SchedulePass<"kernel-vectorize"> {
  let summary = "Give each access the widest vector that is proved aligned";
  let description = [{
    Requires: layouts, which it assigns if they are missing.

    Ensures: every access has a `vector` and a `mask_shape`.
  }];
}

def AllocateSharedPass : SchedulePass<"kernel-allocate-shared"> {
  let summary = "Give each shared buffer an offset";
  let description = [{
    Largest first, each at the lowest aligned offset that is free for its whole
    life. Reuse costs barriers, so buffers share bytes only when keeping them
    apart would lower occupancy, or with `force-reuse`. More than the target has
    is `[shared-capacity]`.

    Requires: normal form.

    Ensures: buffers that are live together do not overlap.
  }];
  let options = [
    Option<"architecture", "arch", "std::string", "\"sm_90a\"", "The target">,
    Option<"forceReuse", "force-reuse", "bool", "false",
           "Use the least memory, whatever barriers that costs">,
    Option<"remarks", "remarks", "bool", "false",
           "Remark on each buffer's bytes and lifetime">,
  ];
}

def OrderAsyncPass : SchedulePass<"kernel-order-async"> {
  let summary = "Order asynchronous copies and products with all that they meet";
  let description = [{
    Requires: layouts, scratch and offsets, which it adds if they are missing.
    Ensures: waits for stores, proxy fences and barriers separate conflicting
    touches of shared memory, unless both are ordinary accesses.
  }];
}

def PlaceBarriersPass : SchedulePass<"kernel-place-barriers"> {
  let summary = "Order conflicting accesses to shared and global memory";
  let description = [{
    Requires: layouts, scratch and offsets, which it adds if they are missing.

    Ensures: a barrier lies on every path between conflicting accesses by
    different threads; a warp barrier, if the threads are in one warp.
  }];
  let options = [
    Option<"remarks", "remarks", "bool", "false",
           "Remark on the two accesses that each barrier separates">,
  ];
}

#endif // KERNEL_SCHEDULE_PASSES_TD
