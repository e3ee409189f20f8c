kernel_library(KernelLayout LinearLayout.cpp LinearMap.cpp Swizzle.cpp
               SwizzledTile.cpp)
