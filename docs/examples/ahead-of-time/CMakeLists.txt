# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(AheadOfTime LANGUAGES CXX)

find_package(KernelOpt 0.1 REQUIRED)

# The compiler runs here, and is not shipped. This PTX runs on every later GPU too.
add_custom_command(OUTPUT gather.ptx DEPENDS gather.mlir VERBATIM
    COMMAND KernelOpt::kernel-compile ${PROJECT_SOURCE_DIR}/gather.mlir --arch=sm_80 -o gather.ptx)
add_custom_target(kernels ALL DEPENDS gather.ptx)

add_executable(gather main.cpp)
target_compile_features(gather PRIVATE cxx_std_17)
target_link_libraries(gather PRIVATE KernelOpt::Runtime)
