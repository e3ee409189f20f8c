# libdevice comes with the CUDA toolkit, and in NVIDIA's wheel nvidia-nvvm.
file(GLOB wheels ${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages)
find_file(KERNEL_LIBDEVICE libdevice.10.bc
    HINTS ENV CUDA_HOME ENV CUDA_PATH
    PATHS /usr/local/cuda /usr/lib/nvidia-cuda-toolkit ${wheels} ${CMAKE_PREFIX_PATH}
    PATH_SUFFIXES nvvm/libdevice libdevice nvidia/cu13/nvvm/libdevice)
if(NOT KERNEL_LIBDEVICE)
  message(FATAL_ERROR "libdevice.10.bc is missing. `tools/dev build` installs it; "
                      "or give its path as KERNEL_LIBDEVICE.")
endif()

kernel_library(KernelTarget
  Assemble.cpp
  Describe.cpp
  EmitPTX.cpp
  Libdevice.cpp
  Optimize.cpp
  PTXVersion.cpp
  TableBuilder.cpp)
set_source_files_properties(Libdevice.cpp PROPERTIES OBJECT_DEPENDS ${KERNEL_LIBDEVICE}
    COMPILE_DEFINITIONS KERNEL_LIBDEVICE="${KERNEL_LIBDEVICE}")
