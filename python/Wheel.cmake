# What the wheel holds beside the package's sources, its module and all that
# `cmake --install` gives. The prefix is the package's folder.

# The libraries that not every Linux has, under the names that the loader wants.
find_library(KERNEL_ZSTD zstd REQUIRED)
foreach(library ${KERNEL_Z3} ${KERNEL_ZSTD})
  file(REAL_PATH ${library} file)
  execute_process(COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-readelf --dynamic ${file}
                  OUTPUT_VARIABLE entries COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "soname: \\[([^]]+)\\]" _ "${entries}")
  install(FILES ${file} DESTINATION lib RENAME ${CMAKE_MATCH_1})
endforeach()

# The licences of what NOTICE lists, from the packages that supplied it.
foreach(package llvm-22-dev libz3-4 libzstd1 nlohmann-json3-dev libboost-context-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION licenses
          RENAME ${package}.txt OPTIONAL)
endforeach()
get_directory_property(nanobind DIRECTORY python DEFINITION nanobind)
cmake_path(GET KERNEL_LIBDEVICE PARENT_PATH libdevice)
file(GLOB nanobind_licence ${nanobind}-*.dist-info/licenses/LICENSE)
file(GLOB libdevice_licence ${libdevice}/../../EULA.txt
     ${libdevice}/../../dist-info/nvidia_nvvm-*/licenses/License.txt
     ${libdevice}/../../../../nvidia_nvvm-*/licenses/License.txt)
foreach(name nanobind libdevice)
  foreach(file IN LISTS ${name}_licence)
    install(FILES ${file} DESTINATION licenses RENAME ${name}.txt)
  endforeach()
endforeach()
