// RUN: kernel-opt %s --kernel-schedule=remarks -o /dev/null 2>&1 | FileCheck %s --implicit-check-not=remark:
// RUN: kernel-opt %s --kernel-schedule -o /dev/null 2>&1 | count 0

kernel.func @share(%x: i32) {
  %c0 = arith.constant 0 : i32
  // CHECK: :[[#@LINE+1]]:{{.*}} remark: {{.*}}'box'
  %box = kernel.local_alloc : !kernel.smem<1xi32>
  %p = kernel.local_ptr %box[%c0] : !kernel.smem<1xi32>[i32]
  kernel.store %p, %x : !kernel.ptr<i32, shared>
  // CHECK: :[[#@LINE+2]]:{{.*}} remark: a barrier comes before this load of 'box'
  // CHECK: :[[#@LINE-2]]:{{.*}} note: to order it after this store of 'box'
  %y = kernel.load %p : !kernel.ptr<i32, shared>
  kernel.print "y", %y : i32
  kernel.return
}
