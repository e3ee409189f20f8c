# Each program is a few bytes that call into a shared library.
function(kernel_program name function library)
  add_executable(${name} main.c)
  target_compile_definitions(${name} PRIVATE KERNEL_MAIN=${function})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PRIVATE ${library})
  target_link_options(${name} PRIVATE -fuse-ld=lld)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX
      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/../lib)
endfunction()

# What `cmake --install` needs.
add_custom_target(installed-tools)

# With the SDK, the tool that is installed is a second one, on the SDK's library.
function(kernel_tool name function)
  kernel_program(${name} ${function} kernelopt)
  set(installed ${name})
  if(KERNEL_SDK)
    set(installed sdk-${name})
    kernel_program(${installed} ${function} kernelopt-sdk)
    set_target_properties(${installed} PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${name}
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sdk/bin)
  endif()
  install(TARGETS ${installed} EXPORT KernelOpt RUNTIME DESTINATION bin)
  add_dependencies(installed-tools ${installed})
endfunction()

kernel_tool(kernel-opt kernelOptMain)
kernel_tool(kernel-compile kernelCompileMain)
kernel_tool(kernel-run kernelRunMain)
kernel_tool(kernel-lsp-server kernelLspServerMain)

# The C API finds this beside the library.
kernel_program(kernelopt-server kernelServerMain kernelopt)
set_target_properties(kernelopt-server PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
install(TARGETS kernelopt-server DESTINATION lib)

# Only lint builds this, and so only lint needs Clang's headers.
add_library(TidyScope MODULE EXCLUDE_FROM_ALL TidyScope.cpp)
target_include_directories(TidyScope SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
