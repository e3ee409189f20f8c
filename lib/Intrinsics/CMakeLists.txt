kernel_library(KernelIntrinsics
  FloatInstructions.cpp
  IntegerInstructions.cpp
  Intrinsics.cpp
  LibdeviceFunctions.cpp)
