kernel_library(KernelLayout LinearLayout.cpp LinearMap.cpp Panels.cpp
               Swizzle.cpp)
