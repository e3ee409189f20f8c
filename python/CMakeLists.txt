# kernelopt._native. Outside a wheel it is built for .venv, beside the package's
# sources, and only once `tools/dev` has made that environment.
option(KERNEL_PYTHON "Build the Python module" ON)
set(KERNEL_STABLE_ABI_INCLUDE "" CACHE PATH
    "Headers of Python 3.12 or later, for a second module that serves those")

if(NOT SKBUILD)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  if(NOT KERNEL_PYTHON OR NOT EXISTS ${Python_EXECUTABLE})
    return()
  endif()
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import nanobind; print(nanobind.__path__[0])"
                OUTPUT_VARIABLE nanobind OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT nanobind)
  message(WARNING "No Python module: nanobind is missing. `tools/dev build` installs it.")
  return()
endif()

find_package(Boost REQUIRED CONFIG)

# nanobind's own CMake knows one Python at a time, so this builds its sources in.
function(kernel_python_module name abi headers)
  add_library(${name} MODULE native/Dispatcher.cpp native/Errors.cpp native/Launchable.cpp
      native/Module.cpp native/PyTorch.cpp native/Signature.cpp native/Specializer.cpp
      native/Tensors.cpp ${nanobind}/src/nb_combined.cpp)
  target_include_directories(${name} SYSTEM PRIVATE ${headers} ${nanobind}/include
      ${nanobind}/ext/robin_map/include)
  target_compile_options(${name} PRIVATE ${KERNEL_FLAGS} -fvisibility=hidden -fexceptions -fno-strict-aliasing)
  target_compile_definitions(${name} PRIVATE NB_DOMAIN=kernelopt NB_COMPACT_ASSERTIONS
      $<$<STREQUAL:${abi},abi3>:Py_LIMITED_API=0x030C0000>)
  target_link_libraries(${name} PRIVATE kernelopt Boost::headers)
  target_link_options(${name} PRIVATE -fuse-ld=lld -static-libstdc++
      LINKER:--gc-sections,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/Exports.map)
  add_dependencies(${name} kernelopt-server)
  set_target_properties(${name} PROPERTIES PREFIX "" OUTPUT_NAME _native.${abi}
      BUILD_RPATH $ORIGIN/lib INSTALL_RPATH $ORIGIN/lib)
  if(SKBUILD)
    install(TARGETS ${name} DESTINATION .)
  else()
    set_target_properties(${name} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/kernelopt)
  endif()
endfunction()
set_source_files_properties(${nanobind}/src/nb_combined.cpp PROPERTIES COMPILE_OPTIONS -w)

if(Python_VERSION VERSION_GREATER_EQUAL 3.12)
  kernel_python_module(KernelPython abi3 "${Python_INCLUDE_DIRS}")
else()
  kernel_python_module(KernelPython ${Python_SOABI} "${Python_INCLUDE_DIRS}")
  if(KERNEL_STABLE_ABI_INCLUDE)
    kernel_python_module(KernelPythonStable abi3 ${KERNEL_STABLE_ABI_INCLUDE})
  endif()
endif()
