# The unit tests. lit and pytest need nothing built but the tools.

find_package(GTest REQUIRED)

# kernel_unit_test(NAME SOURCES files... [LINK libraries...]): one program that
# ctest runs.
function(kernel_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;LINK")
  add_executable(${name} ${ARG_SOURCES})
  target_compile_options(${name} PRIVATE ${KERNEL_FLAGS} -O1)
  target_link_libraries(${name} PRIVATE ${ARG_LINK} GTest::gtest_main)
  set_target_properties(${name} PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

add_subdirectory(unit)
add_subdirectory(Compatibility)
add_subdirectory(programs/fuzz)
