//===- Passes.td - The passes of the example plugin -----------------------===//

include "kernel/Dialect/KernelPass.td"

def StreamOutputsPass : KernelPass<"stream-outputs", "Normal", "Scheduled"> {
  let summary = "Keeps what a kernel only writes from crowding the caches";
  let description = [{
    Requires: the normal form, in which each access names its buffer.

    Ensures: each store to an argument that the kernel never reads has the hint
    `cache streaming`, unless its author gave it another.
  }];
}
