# KernelUpstream: MLIR and LLVM, for whatever links the compiler's objects.
#
# MLIR's imported targets bring libLLVM.so and libMLIR.so, 250 MB that would
# clash with any other LLVM in the process. Given the archives instead, lld takes
# only what is used, in any order. That leaves out LLVM's own binding to the
# system's Z3.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
list(JOIN archives "\n" archives)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/archives.rsp CONTENT "${archives}\n")

find_package(Threads REQUIRED)

add_library(KernelUpstream INTERFACE)
target_link_options(KernelUpstream INTERFACE -fuse-ld=lld LINKER:--gc-sections,--as-needed)
target_link_libraries(KernelUpstream INTERFACE "-Wl,\"@${PROJECT_BINARY_DIR}/archives.rsp\""
    z -l:libzstd.a Threads::Threads ${CMAKE_DL_LIBS})
