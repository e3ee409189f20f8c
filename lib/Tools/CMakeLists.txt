kernel_library(KernelToolInput NO_LLVM
  Files.cpp
  Npy.cpp)

kernel_library(KernelTools
  Inspection.cpp
  KernelCompile.cpp
  KernelLspServer.cpp
  KernelOpt.cpp
  KernelRun.cpp
  PassStatistics.cpp
  Plugins.cpp
  RunArguments.cpp
  Tool.cpp)
