kernel_library(KernelConversion
  InlinePTX.cpp)
