cmake_minimum_required(VERSION 3.25)
project(Rogue LANGUAGES CXX)

find_package(KernelOpt REQUIRED COMPONENTS SDK)

kernelopt_add_plugin(Rogue Rogue.cpp)

# Libraries that are no usable plugins.
kernelopt_add_plugin(Empty Broken.cpp)
kernelopt_add_plugin(Incomplete Broken.cpp)
target_compile_definitions(Incomplete PRIVATE INCOMPLETE)
kernelopt_add_plugin(SecondLLVM Broken.cpp)
target_link_libraries(SecondLLVM PRIVATE -Wl,--no-as-needed
    ${KernelOpt_LLVM_TOOLS_DIR}/../lib/libLLVM.so)
