include(Z3.cmake)

add_subdirectory(Layout)
add_subdirectory(Dialect)
add_subdirectory(Triton)
add_subdirectory(Analysis)
add_subdirectory(Prover)
add_subdirectory(Checks)
add_subdirectory(Schedule)
add_subdirectory(Verify)
add_subdirectory(Conversion)
add_subdirectory(Audit)
add_subdirectory(Simulator)
add_subdirectory(Runtime)
add_subdirectory(Target)
add_subdirectory(Tools)
add_subdirectory(CAPI)

target_include_directories(KernelProver SYSTEM PUBLIC ${KERNEL_Z3_INCLUDE})
set_source_files_properties(Prover/IntegerSolver.cpp TARGET_DIRECTORY KernelProver
    PROPERTIES COMPILE_DEFINITIONS KERNEL_Z3_NAME="${KERNEL_Z3_NAME}")

include(SharedLibrary.cmake)
