kernel_library(KernelWorkarounds
  AwaitPreviousKernel.cpp
  KeepLoadsTogether.cpp
  RejoinAfterCalls.cpp
  RenewWgmmaOperands.cpp
  SkipQuadraticPasses.cpp
  WidenNegations.cpp)
