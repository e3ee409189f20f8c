// A file of Triton's cache names no op or attribute of ours.
// RUN: kernel-compile %s -o - | FileCheck %s
// RUN: kernel-opt %s --emit-bytecode | kernel-compile - -o - | FileCheck %s

// CHECK: .entry fill
// CHECK: st.global
module {
  tt.func public @fill(%x: !tt.ptr<i32> loc("x"("fill.py":2:0))) attributes {noinline = false} {
    %block = tt.get_program_id x : i32 loc("fill.py":3:26)
    tt.store %x, %block : !tt.ptr<i32> loc("fill.py":3:16)
    tt.return loc("fill.py":3:4)
  } loc("fill.py":2:0)
}
