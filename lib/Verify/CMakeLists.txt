kernel_library(KernelVerify
  VerifyBarriers.cpp
  VerifyClusters.cpp
  VerifyOffsets.cpp
  VerifySchedule.cpp)
