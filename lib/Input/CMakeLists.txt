kernel_library(KernelInput
  Attributes.cpp
  Context.cpp
  InputLimits.cpp
  Messages.cpp
  Parse.cpp)
