# What the wheel holds beside the package's sources, its module and all that
# `cmake --install` gives. The prefix is the package's folder.

# The licences of what NOTICE lists, from the packages that supplied it. z3-solver
# holds no copy of Z3's, so that is the system's, which comes with LLVM.
foreach(package llvm-22-dev libz3-4 libzstd-dev libstdc++6 nlohmann-json3-dev libboost-context-dev)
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
