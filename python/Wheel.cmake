# What the wheel holds beside the package's sources and its module.

install(TARGETS kernel-opt kernel-compile kernel-run DESTINATION kernelopt/bin)
install(TARGETS kernelopt kernelopt-runtime DESTINATION kernelopt/lib)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/kernel-c DESTINATION kernelopt/include)

# The libraries that not every Linux has, under the names that the loader wants.
find_library(KERNEL_ZSTD zstd REQUIRED)
foreach(library ${KERNEL_Z3} ${KERNEL_ZSTD})
  file(REAL_PATH ${library} file)
  execute_process(COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-readelf --dynamic ${file}
                  OUTPUT_VARIABLE entries COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "soname: \\[([^]]+)\\]" _ "${entries}")
  install(FILES ${file} DESTINATION kernelopt/lib RENAME ${CMAKE_MATCH_1})
endforeach()
