kernel_library(KernelIsolation
  CrashSignals.cpp
  Isolation.cpp)
