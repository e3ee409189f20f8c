kernel_library(KernelVerify
  VerifyAsync.cpp
  VerifyBarriers.cpp
  VerifyClusters.cpp
  VerifyOffsets.cpp
  VerifySchedule.cpp)
