kernel_library(KernelToolInput NO_LLVM
  Files.cpp
  Npy.cpp)

kernel_library(KernelTools
  KernelCompile.cpp
  KernelLspServer.cpp
  KernelOpt.cpp
  KernelRun.cpp
  RunArguments.cpp
  Tool.cpp)
