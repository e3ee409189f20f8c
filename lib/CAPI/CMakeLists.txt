kernel_library(KernelRuntimeCAPI NO_LLVM Runtime.cpp)
target_compile_definitions(KernelRuntimeCAPI PRIVATE KERNEL_VERSION="${PROJECT_VERSION}")
kernel_library(KernelCompilerCAPI BuildId.cpp Channel.cpp Compiler.cpp OldGlibc.cpp Server.cpp)
