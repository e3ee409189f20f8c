find_package(nlohmann_json 3.11 REQUIRED)

kernel_library(KernelRuntime NO_LLVM
  AcceptedValues.cpp
  Argument.cpp
  CheckMode.cpp
  Cuda.cpp
  CudaContext.cpp
  CudaDriver.cpp
  Description.cpp
  DescriptionJSON.cpp
  Device.cpp
  Error.cpp
  Expression.cpp
  Fault.cpp
  FaultRecords.cpp
  Interrupt.cpp
  LaunchChecks.cpp
  Measure.cpp
  TensorMap.cpp)
target_link_libraries(KernelRuntime PRIVATE nlohmann_json::nlohmann_json)
