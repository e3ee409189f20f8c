// RUN: kernel-opt %s --kernel-allocate-shared=arch=sm_90a -o /dev/null
// RUN: not kernel-opt %s --kernel-allocate-shared=arch=sm_89 2>&1 | FileCheck %s --implicit-check-not="note: {{.*}}'dead'"

// CHECK: error: {{.*}}122880{{.*}}101376{{.*}} [shared-capacity]
// CHECK-DAG: note: {{.*}}'keys'
// CHECK-DAG: note: {{.*}}'values'
kernel.func @the_buffers_live_at_the_peak_are_named() {
  %c0 = arith.constant 0 : i32
  %dead = kernel.local_alloc : !kernel.smem<8192xi32>
  %dead_at = kernel.local_ptr %dead[%c0] : !kernel.smem<8192xi32>[i32]
  %keys = kernel.local_alloc : !kernel.smem<10240xi32>
  %keys_at = kernel.local_ptr %keys[%c0] : !kernel.smem<10240xi32>[i32]
  %values = kernel.local_alloc : !kernel.smem<20480xi32>
  %values_at = kernel.local_ptr %values[%c0] : !kernel.smem<20480xi32>[i32]
  %x = arith.constant 1 : i32
  kernel.store %dead_at, %x : !kernel.ptr<i32, shared>
  kernel.store %keys_at, %x : !kernel.ptr<i32, shared>
  kernel.store %values_at, %x : !kernel.ptr<i32, shared>
  kernel.store %keys_at, %c0 : !kernel.ptr<i32, shared>
  kernel.return
}
