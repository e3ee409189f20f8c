# What find_package(KernelOpt) reads. The C libraries show nothing that they depend on.
include("${CMAKE_CURRENT_LIST_DIR}/KernelOptTargets.cmake")

if(DEFINED KernelOpt_FIND_REQUIRED_SDK)
  if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/KernelOptSDK.cmake")
    include("${CMAKE_CURRENT_LIST_DIR}/KernelOptSDK.cmake")
    set(KernelOpt_SDK_FOUND TRUE)
  elseif(KernelOpt_FIND_REQUIRED_SDK)
    set(KernelOpt_FOUND FALSE)
    set(KernelOpt_NOT_FOUND_MESSAGE "It has no SDK, which `tools/dev install PREFIX` installs.")
  endif()
endif()
