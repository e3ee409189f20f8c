kernel_library(KernelVerify VerifyBarriers.cpp VerifyOffsets.cpp VerifySchedule.cpp)
