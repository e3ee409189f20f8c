// RUN: kernel-opt %s --kernel-inline-ptx | FileCheck %s --implicit-check-not=ptx.

// CHECK-LABEL: @plain_accesses_stay_visible_to_llvm
// CHECK: %[[X:.*]] = llvm.load %arg0 invariant {alignment = 16 : i64}
// CHECK: %[[WHOLE:.*]] = llvm.freeze %[[X]]
// CHECK: llvm.store %[[WHOLE]], %arg1 {alignment = 16 : i64}
// CHECK: llvm.load %arg0 {alignment = 2 : i64}
llvm.func @plain_accesses_stay_visible_to_llvm(%g: !llvm.ptr<1>, %s: !llvm.ptr<3>, %n: i64) {
  %true = llvm.mlir.constant(true) : i1
  ptx.begin_buffer "g" %g, %n {buffer = 0 : i32} : !llvm.ptr<1>
  %x = ptx.load normal %g {buffer = 0 : i32, read_only} : !llvm.ptr<1> -> vector<4xi32>
  ptx.begin_write
  ptx.store normal %s, %x if %true {buffer = 1 : i32, interleave = 0 : i32} : !llvm.ptr<3>, vector<4xi32>
  %y = ptx.load normal %g {buffer = 0 : i32} : !llvm.ptr<1> -> i16
  llvm.return
}

// CHECK-LABEL: @fill_is_tied_to_the_result
// CHECK: llvm.inline_asm has_side_effects "@$5 ld.global.v2.b32 {$0, $1}, [$4];", "=r,=r,0,1,l,b,~{memory}"
llvm.func @fill_is_tied_to_the_result(%g: !llvm.ptr<1>, %live: i1, %fill: vector<2xi32>) {
  %x = ptx.load normal %g if %live else %fill {buffer = 0 : i32} : !llvm.ptr<1> -> vector<2xi32>
  llvm.return
}

// CHECK-LABEL: @read_only_load_has_no_effects
// CHECK: llvm.inline_asm "@$3 ld.global.cs.nc.b8 $0, [$2];", "=h,0,l,b"
llvm.func @read_only_load_has_no_effects(%g: !llvm.ptr<1>, %live: i1, %fill: i8) {
  %x = ptx.load streaming %g if %live else %fill {buffer = 0 : i32, read_only} : !llvm.ptr<1> -> i8
  llvm.return
}

// CHECK-LABEL: @hints_are_dropped_where_ptx_has_none
// CHECK: has_side_effects "ld.volatile.global.b32 $0, [$1];"
// CHECK: %[[NARROW:.*]] = llvm.ptrtoint %arg1 : !llvm.ptr<3> to i32
// CHECK: "@$2 st.shared.b32 [$0], $1;", "r,r,b,~{memory}" %[[NARROW]]
// CHECK: createpolicy.fractional.L2::evict_last.b64 policy, 1.0; st.global.L1::evict_last.L2::cache_hint.b32 [$0], $1, policy;
llvm.func @hints_are_dropped_where_ptx_has_none(%g: !llvm.ptr<1>, %s: !llvm.ptr<3>, %live: i1) {
  %x = ptx.load evict_last %g {buffer = 0 : i32, is_volatile, read_only} : !llvm.ptr<1> -> i32
  ptx.store evict_last %s, %x if %live {buffer = 1 : i32, interleave = 0 : i32} : !llvm.ptr<3>, i32
  ptx.store evict_last %g, %x {buffer = 0 : i32, interleave = 0 : i32} : !llvm.ptr<1>, i32
  llvm.return
}

// CHECK-LABEL: @unused_atomic_is_a_reduction_if_it_can_be
// CHECK: "red.release.sys.global.max.u32 [$0], $1;"
// CHECK: "atom.acquire.gpu.global.add.u32 $0, [$1], $2;"
// CHECK: "atom.relaxed.cta.global.exch.b32 $0, [$1], $2;"
llvm.func @unused_atomic_is_a_reduction_if_it_can_be(%g: !llvm.ptr<1>, %x: i32) {
  %a = ptx.atomic umax release system %g, %x {buffer = 0 : i32, interleave = 0 : i32} : !llvm.ptr<1>, i32
  %b = ptx.atomic add acquire device %g, %x {buffer = 0 : i32, interleave = 0 : i32} : !llvm.ptr<1>, i32
  %c = ptx.atomic exchange relaxed block %g, %x {buffer = 0 : i32, interleave = 0 : i32} : !llvm.ptr<1>, i32
  llvm.return
}

// CHECK-LABEL: @disabled_atomic_gives_zero
// CHECK: %[[ZERO:.*]] = llvm.mlir.zero : i64
// CHECK: "@$5 atom.acq_rel.gpu.global.cas.b64 $0, [$2], $3, $4;", "=l,0,l,l,l,b,~{memory}" %[[ZERO]], %arg0, %arg2, %arg1, %arg3
llvm.func @disabled_atomic_gives_zero(%g: !llvm.ptr<1>, %new: i64, %old: i64, %live: i1) -> i64 {
  %x = ptx.atomic cas acq_rel device %g, %new expected %old if %live {buffer = 0 : i32, interleave = 0 : i32} : !llvm.ptr<1>, i64
  llvm.return %x : i64
}
