// RUN: kernel-opt %s --kernel-print-indices --verify-diagnostics -o /dev/null

kernel.func @tiles() {
  %four = arith.constant dense<4> : tensor<128xi32>
  // expected-remark @below {{range [0, 127], contiguous 128}}
  %lane = kernel.iota : tensor<128xi32>
  // expected-remark @below {{range [4, 131], contiguous 128}}
  %moved = arith.addi %lane, %four : tensor<128xi32>
  // expected-remark @below {{range [0, 508], multiple of 4}}
  %spread = arith.muli %lane, %four : tensor<128xi32>
  // expected-remark @below {{range [0, 31]}}
  %grouped = arith.divui %lane, %four : tensor<128xi32>
  kernel.return
}

kernel.func @corners(%n: i32) {
  %eight = arith.constant 8 : i32
  // expected-remark @below {{range [-7, 7]}}
  %signed = arith.remsi %n, %eight : i32
  // A remainder by zero is the dividend.
  // expected-remark @below {{range [0, 8]}}
  %total = arith.remui %eight, %n : i32
  // A product that wraps keeps its low bits.
  // expected-remark @below {{range [-2147483648, 2147483640], multiple of 8}}
  %product = arith.muli %n, %eight : i32
  kernel.return
}
