kernel_library(KernelDriver
  Compile.cpp
  Pipelines.cpp
  Prerequisites.cpp)
