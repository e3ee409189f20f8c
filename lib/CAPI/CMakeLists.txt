kernel_library(KernelRuntimeCAPI NO_LLVM Runtime.cpp)
kernel_library(KernelCompilerCAPI BuildId.cpp Compiler.cpp)
