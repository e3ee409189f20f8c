# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.25)
project(StreamOutputs LANGUAGES CXX)

find_package(KernelOpt 0.1 REQUIRED COMPONENTS SDK)

kernelopt_add_plugin(StreamOutputs StreamOutputs.cpp)
kernelopt_tablegen(StreamOutputs Passes.td Passes.h.inc -gen-pass-decls -name Example)

enable_testing()
add_test(NAME lit COMMAND ${KernelOpt_LLVM_TOOLS_DIR}/lit -v ${PROJECT_SOURCE_DIR}/test
    -Dplugin=$<TARGET_FILE:StreamOutputs> -Dtools=$<TARGET_FILE_DIR:KernelOpt::kernel-opt>
    -Dllvm=${KernelOpt_LLVM_TOOLS_DIR})
