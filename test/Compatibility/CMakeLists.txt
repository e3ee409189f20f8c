kernel_unit_test(BytecodeTests SOURCES BytecodeTest.cpp LINK KernelStatic)
target_include_directories(BytecodeTests PRIVATE ${PROJECT_SOURCE_DIR}/lib/Dialect)

kernel_unit_test(SourceOf0.1 SOURCES host_of_0_1.c LINK kernelopt)
kernel_unit_test(BinaryOf0.1 SOURCES host_of_0_1.c LINK kernelopt)
target_include_directories(BinaryOf0.1 BEFORE PRIVATE Headers/0.1)

foreach(host SourceOf0.1 BinaryOf0.1)
  add_dependencies(${host} kernelopt-server)
  # It knows nothing of the fields that later releases have added.
  target_compile_options(${host} PRIVATE -Wno-missing-field-initializers)
endforeach()
