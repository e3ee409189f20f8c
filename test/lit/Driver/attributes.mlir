// RUN: kernel-opt %s --split-input-file --verify-diagnostics -o /dev/null

// expected-warning @below {{'kernel.func' has no attribute 'num_wraps', so it is ignored; did you mean 'num_warps'?}}
kernel.func @slips(%x: memref<4xi32>, %n: i32) attributes {num_wraps = 8} {
  %one = arith.constant 1 : i32
  %p = kernel.global_ptr %x[%one] : memref<4xi32>[i32]
  // expected-warning @below {{did you mean 'vector'?}}
  %y = kernel.load %p {vectr = 4} : !kernel.ptr<i32, global>
  // expected-warning @below {{'kernel.stages' = "four" is ignored: it is a count on a kernel or a loop}}
  scf.for %i = %one to %n step %one : i32 {} {kernel.stages = "four"}
  // expected-warning @below {{'kernel.stages' = -1 : i64 is ignored}}
  scf.for %i = %one to %n step %one : i32 {} {kernel.stages = -1}
  // expected-warning @below {{did you mean 'kernel.stages'?}}
  scf.for %i = %one to %n step %one : i32 {} {num_stages = 2}
  // expected-warning @below {{'scf.for' has no attribute 'kernel.unroll'}}
  scf.for %i = %one to %n step %one : i32 {} {kernel.unroll = 2}
  kernel.return
}

// -----

kernel.func @what_is_right_or_not_ours(%n: i32) attributes {kernel.stages = 2, my_dsl.line = 7} {
  %one = arith.constant {comment = "one"} 1 : i32
  scf.for %i = %one to %n step %one : i32 {} {kernel.stages = 4}
  kernel.return
}

// -----

// expected-error @below {{sm_80 has no feature 'tma'}}
module attributes {kernel.target = #kernel.target<"sm_80", features = [tma]>} {}

// -----

// expected-error @below {{a block of sm_89 has 1 to 101376 bytes of shared memory}}
module attributes {kernel.target = #kernel.target<"sm_89", shared_bytes = 200000>} {}

// -----

// expected-error @below {{cannot have "sched.stage" = 3}}
kernel.func @a_stage_is_typed() attributes {sched.stage = 3} {
  kernel.return
}
