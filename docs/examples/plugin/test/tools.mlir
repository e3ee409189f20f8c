// RUN: kernel-compile %plugin %s | FileCheck %s --check-prefix=WITH
// RUN: kernel-compile %s | FileCheck %s --check-prefix=WITHOUT
// RUN: kernel-opt %plugin %s --kernel-schedule --mlir-pass-statistics 2>&1 \
// RUN:   | FileCheck %s --check-prefix=COUNTED

// WITH: st.global.cs
// WITHOUT-NOT: st.global.cs

// COUNTED: stream-outputs
// COUNTED-NEXT: 1 streamed-stores

kernel.func @count(%out: memref<128xi32>) {
  %i = kernel.iota : tensor<128xi32>
  %p = kernel.global_ptr %out[%i] : memref<128xi32>[tensor<128xi32>]
  kernel.store %p, %i : tensor<128x!kernel.ptr<i32, global>>
  kernel.return
}
