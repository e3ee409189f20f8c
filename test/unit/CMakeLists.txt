kernel_unit_test(LayoutTests
  SOURCES Layout/LinearLayoutTest.cpp Layout/LinearMapTest.cpp
          Layout/SwizzleTest.cpp
  LINK KernelStatic)

kernel_unit_test(ProverTests
  SOURCES Prover/DigitsTest.cpp Prover/OriginsTest.cpp Prover/SolverTest.cpp
          Prover/SymbolicValuesTest.cpp Prover/Tables.cpp
          Prover/TermTest.cpp
  LINK KernelStatic)
target_include_directories(ProverTests PRIVATE ${PROJECT_SOURCE_DIR}/lib/Prover)
# These enumerate, so they are optimised as the library is, and can share its precompiled header.
target_compile_options(ProverTests PRIVATE "SHELL:-O2 -UNDEBUG" ${KERNEL_USE_PCH})

kernel_unit_test(DialectTests SOURCES Dialect/EffectsTest.cpp LINK KernelStatic)
target_compile_options(DialectTests PRIVATE "SHELL:-O2 -UNDEBUG" ${KERNEL_USE_PCH})

kernel_unit_test(SimulatorTests
  SOURCES Simulator/AccessesTest.cpp Simulator/DeadlocksTest.cpp
          Simulator/InstructionsTest.cpp Simulator/Lowered.cpp Simulator/RacesTest.cpp
  LINK KernelStatic)
target_include_directories(SimulatorTests PRIVATE ${PROJECT_SOURCE_DIR}/lib/Simulator)

kernel_unit_test(AuditTests SOURCES Audit/EvaluatorTest.cpp LINK KernelStatic)
target_include_directories(AuditTests PRIVATE ${PROJECT_SOURCE_DIR}/lib/Audit)

kernel_unit_test(IsolationTests SOURCES Isolation/IsolationTest.cpp LINK KernelStatic)

# It has the driver's name, so a program that links it opens it in its place.
add_library(MockDriver SHARED Runtime/MockDriver.cpp)
# Its functions name only the parameters that they read.
target_compile_options(MockDriver PRIVATE ${KERNEL_FLAGS} -fvisibility=default
    -fno-sanitize=function)
set_target_properties(MockDriver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/mock)

kernel_unit_test(RuntimeTests
  SOURCES Runtime/CudaTest.cpp Runtime/DescriptionTest.cpp Runtime/ExpressionTest.cpp
          Runtime/LaunchChecksTest.cpp
  LINK KernelRuntime MockDriver ${CMAKE_DL_LIBS})

kernel_unit_test(CAPITests SOURCES CAPI/CAPITest.cpp LINK kernelopt)

# It is C, which shows that the headers are.
kernel_unit_test(CAPIExample SOURCES ${PROJECT_SOURCE_DIR}/docs/examples/embed.c LINK kernelopt)

foreach(host CAPITests CAPIExample)
  add_dependencies(${host} kernelopt-server)
endforeach()
