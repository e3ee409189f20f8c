kernel_library(KernelToolInput NO_LLVM
  Files.cpp
  Npy.cpp)

kernel_library(KernelTools
  KernelCompile.cpp
  KernelOpt.cpp
  KernelRun.cpp
  RunArguments.cpp
  Tool.cpp)
set_source_files_properties(Tool.cpp PROPERTIES
    COMPILE_DEFINITIONS KERNEL_VERSION="${PROJECT_VERSION}")
