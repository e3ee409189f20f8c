# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(Tiny LANGUAGES CXX)

find_package(KernelOpt 0.1 REQUIRED)

add_executable(tiny main.cpp Translate.cpp)
target_compile_features(tiny PRIVATE cxx_std_20)
target_link_libraries(tiny PRIVATE KernelOpt::Compiler)
