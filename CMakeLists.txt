cmake_minimum_required(VERSION 3.25)

# A wheel is built without a preset.
if(SKBUILD)
  find_program(CMAKE_C_COMPILER clang-22)
  find_program(CMAKE_CXX_COMPILER clang++-22)
  if(NOT CMAKE_CXX_COMPILER)
    message(FATAL_ERROR "kernelopt is built with Clang, LLVM and MLIR 22. "
                        "In a checkout, `tools/dev setup` installs them.")
  endif()
endif()

project(KernelOpt VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "kernelopt needs LLVM and MLIR 22, not ${LLVM_VERSION}")
endif()

# Assertions stay on in every build, the wheel's too: one that fails is an
# internal error for the caller, where going on could give a wrong kernel. This
# also checks each cast<> and index in LLVM's headers, though its archives were
# built without.
set(KERNEL_FLAGS -O2 -UNDEBUG -fPIC -fno-exceptions -ffunction-sections
    -fdata-sections -fno-semantic-interposition -fvisibility-inlines-hidden
    -Wall -Wextra -Wno-unused-parameter)

option(KERNEL_SDK "Install tools that load plugins, and the headers to build those" ON)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME Product)

include(lib/Library.cmake)
add_subdirectory(include/kernel)
add_subdirectory(lib)
add_subdirectory(tools)
add_subdirectory(python)
include(lib/Install.cmake)
if(SKBUILD)
  include(python/Wheel.cmake)
endif()

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(test)
endif()
