# libFuzzer programs for the parsers that we wrote; `tools/dev fuzz` runs them.
# Each has its own instrumented copy of the code, and needs no LLVM.
find_package(nlohmann_json REQUIRED)
add_custom_target(fuzzers)

function(kernel_fuzzer name harness)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/lib/)
  add_executable(${name} EXCLUDE_FROM_ALL ${harness} ${ARGN})
  set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_options(${name} PRIVATE -O1 -g -fno-exceptions -D_GLIBCXX_ASSERTIONS ${sanitizers})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PRIVATE nlohmann_json::nlohmann_json ${sanitizers})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
  add_dependencies(fuzzers ${name})
endfunction()

kernel_fuzzer(npy-fuzzer NpyFuzzer.cpp Tools/Npy.cpp)
kernel_fuzzer(description-fuzzer DescriptionFuzzer.cpp
    Runtime/AcceptedValues.cpp Runtime/Argument.cpp Runtime/CheckMode.cpp Runtime/Description.cpp
    Runtime/DescriptionJSON.cpp Runtime/Error.cpp Runtime/Expression.cpp Runtime/Fault.cpp
    Runtime/LaunchChecks.cpp)
