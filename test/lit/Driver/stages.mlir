// A pass takes only the stages that it states, and the target that the module has.
// RUN: kernel-opt %s --kernel-schedule -o %t

// RUN: not kernel-opt %t --kernel-simplify 2>&1 | FileCheck %s --check-prefix=LATE -DPASS=simplify
// RUN: not kernel-opt %t --kernel-check-bounds 2>&1 | FileCheck %s --check-prefix=LATE -DPASS=check-bounds
// RUN: not kernel-opt %t --kernel-pipeline 2>&1 | FileCheck %s --check-prefix=LATE -DPASS=pipeline
// RUN: not kernel-compile %t 2>&1 | FileCheck %s --check-prefix=LATE -DPASS=normalize
// LATE: error: --kernel-[[PASS]] takes stage {{.*}}, but 'copy' is at stage 'scheduled' [unsupported]

// RUN: not kernel-opt %s --kernel-lower 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: error: --kernel-lower takes stage 'scheduled', but 'copy' is at stage 'source'

// RUN: not kernel-opt %t --kernel-lower --kernel-lower 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: error: --kernel-verify-schedule cannot take 'copy', which has been lowered
// RUN: not kernel-opt %t --kernel-inline-ptx 2>&1 | FileCheck %s --check-prefix=UNLOWERED
// RUN: not kernel-opt %t --kernel-keep-loads-together 2>&1 | FileCheck %s --check-prefix=UNLOWERED
// UNLOWERED: cannot take 'copy', which has not been lowered

// RUN: kernel-opt %s --kernel-simplify --dump-pass-pipeline --mlir-disable-threading 2>&1 | FileCheck %s --check-prefix=DUMP
// DUMP: builtin.module(kernel-normalize,kernel-simplify)
// RUN: kernel-opt --list-passes | FileCheck %s --check-prefix=PASSES
// PASSES: --kernel-place-barriers
// RUN: kernel-opt --show-dialects | FileCheck %s --check-prefix=DIALECTS
// DIALECTS: ,kernel,

// RUN: not kernel-opt %t --kernel-lower=arch=sm_80 2>&1 | FileCheck %s --check-prefix=TARGET
// TARGET: error: --kernel-lower was asked for sm_80, but the module's target is sm_90a

// RUN: sed 's/ tma,//' %t | not kernel-opt --kernel-lower 2>&1 | FileCheck %s --check-prefix=FEATURE
// FEATURE: error: sm_90a has no TMA

// The tool adds the passes that one needs, and says so.
// RUN: kernel-opt %s --kernel-place-barriers --kernel-lower=arch=sm_80 2>&1 | FileCheck %s --check-prefix=ADDED
// ADDED: adding --kernel-normalize, which --kernel-place-barriers needs
// ADDED-NEXT: adding --kernel-assign-layouts
// ADDED-NEXT: adding --kernel-expand-collectives
// ADDED-NEXT: adding --kernel-allocate-shared
// ADDED-NEXT: adding --kernel-verify-schedule, which --kernel-lower needs
// ADDED-NEXT: #kernel.target<"sm_80"

// A stage that is written by hand must be true.
// RUN: sed 's/16}) {/16}) attributes {sched.stage = #sched.stage<distributed>} {/' %s \
// RUN:   | not kernel-opt 2>&1 | FileCheck %s --check-prefix=CLAIMED
// CLAIMED: error: this 'kernel.descriptor_load' has been given no instruction
// CLAIMED: note: yet the kernel's stage is 'distributed'
// RUN: sed 's/attributes {sched.stage = [^}]*}//' %t | not kernel-opt 2>&1 | FileCheck %s --check-prefix=DENIED
// DENIED: error: {{.*}} belongs to scheduled IR

kernel.func @copy(%x: memref<32x32xf32> {kernel.align = 16}, %out: memref<32x32xf32> {kernel.align = 16}) {
  %zero = arith.constant 0 : i32
  %tile = kernel.descriptor_load %x[%zero, %zero] : memref<32x32xf32> -> tensor<32x32xf32>
  kernel.descriptor_store %out[%zero, %zero], %tile : memref<32x32xf32>, tensor<32x32xf32>
  kernel.return
}
