# kernel_library(), and the precompiled header that keeps the edit loop short.

set(KERNEL_PCH_DIR ${PROJECT_BINARY_DIR}/pch CACHE PATH
    "Where precompiled headers are kept; checkouts may share it")

# CMake's own precompiled headers hold the checkout's path, which defeats ccache
# in any other checkout. This one is named by its content and lives outside.
function(kernel_precompile header result)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} text)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
  list(APPEND flags -std=c++20 ${KERNEL_FLAGS})
  foreach(folder IN LISTS LLVM_INCLUDE_DIRS MLIR_INCLUDE_DIRS)
    list(APPEND flags -isystem ${folder})
  endforeach()
  file(TIMESTAMP ${LLVM_LIBRARY_DIR}/libMLIRIR.a installed)
  string(SHA1 key "${text}${flags}${CMAKE_CXX_COMPILER_VERSION}${installed}")
  set(copy ${KERNEL_PCH_DIR}/${key}/Upstream.h)
  file(LOCK ${KERNEL_PCH_DIR}/${key} DIRECTORY GUARD FUNCTION)
  # A header of the system that has changed since makes the old one unreadable.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} ${flags} -include-pch ${copy}.pch
                          -fsyntax-only -x c++ /dev/null
                  RESULT_VARIABLE unusable ERROR_QUIET)
  if(unusable)
    message(STATUS "Precompiling the upstream headers")
    file(WRITE ${copy} "${text}")
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} ${flags} -x c++-header
                            -fpch-instantiate-templates -Xclang -fno-pch-timestamp
                            ${copy} -o ${copy}.pch
                    COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set(${result} "SHELL:-include-pch \"${copy}.pch\"" PARENT_SCOPE)
endfunction()

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  kernel_precompile(${CMAKE_CURRENT_LIST_DIR}/Upstream.h KERNEL_USE_PCH)
endif()

# The objects of one folder of lib/. NO_LLVM is for code that must not see LLVM.
function(kernel_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "NO_LLVM" "" "")
  add_library(${name} OBJECT ${ARG_UNPARSED_ARGUMENTS})
  target_compile_options(${name} PRIVATE ${KERNEL_FLAGS})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  if(NOT ARG_NO_LLVM)
    target_compile_options(${name} PRIVATE ${KERNEL_USE_PCH})
    target_include_directories(${name} SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS}
        ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR}/include)
    add_dependencies(${name} KernelGenerated)
  endif()
  set_property(GLOBAL APPEND PROPERTY KERNEL_LIBRARIES ${name})
endfunction()
