// RUN: kernel-opt %s --kernel-keep-loads-together --kernel-inline-ptx | FileCheck %s

// CHECK-LABEL: @more_masks_than_registers
// CHECK-COUNT-7: ld.global
// CHECK: pm.event
llvm.func @more_masks_than_registers(%p: !llvm.ptr<1>, %fill: i32,
    %m0: i1, %m1: i1, %m2: i1, %m3: i1, %m4: i1, %m5: i1, %m6: i1) {
  %x0 = ptx.load normal %p if %m0 else %fill {buffer = 0 : i32} : !llvm.ptr<1> -> i32
  %x1 = ptx.load normal %p if %m1 else %fill {buffer = 0 : i32} : !llvm.ptr<1> -> i32
  %x2 = ptx.load normal %p if %m2 else %fill {buffer = 0 : i32} : !llvm.ptr<1> -> i32
  %x3 = ptx.load normal %p if %m3 else %fill {buffer = 0 : i32} : !llvm.ptr<1> -> i32
  %x4 = ptx.load normal %p if %m4 else %fill {buffer = 0 : i32} : !llvm.ptr<1> -> i32
  %x5 = ptx.load normal %p if %m5 else %fill {buffer = 0 : i32} : !llvm.ptr<1> -> i32
  %x6 = ptx.load normal %p if %m6 else %fill {buffer = 0 : i32} : !llvm.ptr<1> -> i32
  llvm.return
}

// CHECK-LABEL: @few_masks_need_no_fence
// CHECK-NOT: pm.event
llvm.func @few_masks_need_no_fence(%p: !llvm.ptr<1>, %fill: i32,
    %m0: i1, %m1: i1, %m2: i1, %m3: i1) {
  %x0 = ptx.load normal %p if %m0 else %fill {buffer = 0 : i32} : !llvm.ptr<1> -> i32
  %x1 = ptx.load normal %p if %m1 else %fill {buffer = 0 : i32} : !llvm.ptr<1> -> i32
  %x2 = ptx.load normal %p if %m2 else %fill {buffer = 0 : i32} : !llvm.ptr<1> -> i32
  %x3 = ptx.load normal %p if %m3 else %fill {buffer = 0 : i32} : !llvm.ptr<1> -> i32
  %x4 = ptx.load normal %p if %m0 else %fill {buffer = 0 : i32} : !llvm.ptr<1> -> i32
  %x5 = ptx.load normal %p if %m1 else %fill {buffer = 0 : i32} : !llvm.ptr<1> -> i32
  %x6 = ptx.load normal %p if %m2 else %fill {buffer = 0 : i32} : !llvm.ptr<1> -> i32
  %x7 = ptx.load normal %p if %m3 else %fill {buffer = 0 : i32} : !llvm.ptr<1> -> i32
  llvm.return
}
