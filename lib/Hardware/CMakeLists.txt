kernel_library(KernelHardware
  Architecture.cpp
  Boxes.cpp
  TensorCores.cpp)
