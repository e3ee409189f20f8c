kernel_library(KernelWorkarounds
  AwaitPreviousKernel.cpp
  KeepLoadsTogether.cpp
  RenewWgmmaOperands.cpp
  SkipQuadraticPasses.cpp
  WidenNegations.cpp)
