kernel_library(KernelRuntimeCAPI NO_LLVM Runtime.cpp)
target_compile_definitions(KernelRuntimeCAPI PRIVATE KERNEL_VERSION="${PROJECT_VERSION}")
kernel_library(KernelCompilerCAPI BuildId.cpp Compiler.cpp)
