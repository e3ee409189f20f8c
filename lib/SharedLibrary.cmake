# libkernelopt.so holds everything, so the tools and the Python module share one
# copy of LLVM. It exports only C functions, and has its own C++ runtime.
include(${CMAKE_CURRENT_LIST_DIR}/Upstream.cmake)
get_property(libraries GLOBAL PROPERTY KERNEL_LIBRARIES)
set(exports ${CMAKE_CURRENT_LIST_DIR}/Exports.map)
# A sanitizer's own functions are in the program, not in its libraries.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  set(KERNEL_NO_UNDEFINED LINKER:-z,defs)
  set(own_runtime -static-libstdc++)
endif()

add_library(kernelopt SHARED)
target_link_libraries(kernelopt PRIVATE ${libraries} KernelUpstream)
target_link_options(kernelopt PRIVATE LINKER:--version-script=${exports},--build-id=fast
    ${KERNEL_NO_UNDEFINED} ${own_runtime})
target_include_directories(kernelopt INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(kernelopt PROPERTIES LINKER_LANGUAGE CXX LINK_DEPENDS ${exports}
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)

# Enough to launch kernels that were compiled ahead of time.
add_library(kernelopt-runtime SHARED)
target_link_libraries(kernelopt-runtime PRIVATE KernelRuntime KernelRuntimeCAPI ${CMAKE_DL_LIBS})
target_link_options(kernelopt-runtime PRIVATE -fuse-ld=lld
    LINKER:--version-script=${exports},--gc-sections ${KERNEL_NO_UNDEFINED})
target_include_directories(kernelopt-runtime INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(kernelopt-runtime PROPERTIES LINKER_LANGUAGE CXX LINK_DEPENDS ${exports})

# The same objects with their C++ interfaces, for unit tests.
add_library(KernelStatic STATIC EXCLUDE_FROM_ALL)
target_link_libraries(KernelStatic PUBLIC ${libraries} KernelUpstream ${KERNEL_Z3_FILE})
set_target_properties(KernelStatic PROPERTIES LINKER_LANGUAGE CXX)
