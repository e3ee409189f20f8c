// RUN: kernel-opt %s --kernel-import-triton='version=3.9.0 num-warps=2 may-alias' | FileCheck %s
// RUN: not kernel-opt %s --kernel-import-triton=version=3.5.1 2>&1 | FileCheck %s --check-prefix=OLD
// RUN: kernel-compile %s --kernel second -o - | FileCheck %s --check-prefix=PTX
// RUN: not kernel-compile %s --kernel helper -o - 2>&1 | FileCheck %s --check-prefix=CHOICES
// RUN: not kernel-opt %s --kernel-verify-schedule 2>&1 | FileCheck %s --check-prefix=ADDED

// ADDED: adding --kernel-import-triton, which --kernel-verify-schedule needs
// ADDED-NEXT: 'first' is at stage 'source'
// CHECK: module {
// CHECK-NEXT: kernel.func @first() attributes {kernel.stages = 1 : i64, max_registers = 255 : i64, may_alias, num_warps = 2 : i64}
// OLD: the IR of Triton 3.5.1
// PTX-NOT: .entry first
// PTX: .entry second
// CHOICES: there is no kernel 'helper'; the choices are first, second{{$}}
module attributes {kernel.triton = {num_warps = 8, num_stages = 0, maxnreg = 256}} {
  tt.func public @first() {
    tt.return
  }
  tt.func public @second() {
    tt.call @helper() : () -> ()
    tt.return
  }
  tt.func private @helper() {
    tt.return
  }
}
