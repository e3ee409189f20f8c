# Each tool is a few bytes that call into the shared library.
function(kernel_tool name function)
  add_executable(${name} main.c)
  target_compile_definitions(${name} PRIVATE KERNEL_MAIN=${function})
  target_link_libraries(${name} PRIVATE kernelopt)
  target_link_options(${name} PRIVATE -fuse-ld=lld)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX
      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/../lib)
endfunction()

kernel_tool(kernel-opt kernelOptMain)
kernel_tool(kernel-compile kernelCompileMain)
kernel_tool(kernel-run kernelRunMain)
kernel_tool(kernel-lsp-server kernelLspServerMain)

# The C API finds this beside the library.
kernel_tool(kernelopt-server kernelServerMain)
set_target_properties(kernelopt-server PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
install(TARGETS kernelopt-server DESTINATION lib)

# Only lint builds this, and so only lint needs Clang's headers.
add_library(TidyScope MODULE EXCLUDE_FROM_ALL TidyScope.cpp)
target_include_directories(TidyScope SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
