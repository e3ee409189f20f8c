# KernelZ3: the solver as its makers publish it, in the Python package z3-solver.
# pyproject.toml and tools/requirements.txt pin the release, since the prover's
# budgets are in its units of work.

if(NOT SKBUILD)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "from importlib.util import find_spec; print(*find_spec('z3').submodule_search_locations)"
    OUTPUT_VARIABLE package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
set(KERNEL_Z3_PACKAGE "" CACHE PATH "The folder of z3-solver, if it is not Python's own")
if(KERNEL_Z3_PACKAGE)
  set(package ${KERNEL_Z3_PACKAGE})
endif()
set(KERNEL_Z3_NAME libz3.so.5.5)
set(KERNEL_Z3_FILE ${package}/lib/${KERNEL_Z3_NAME})
if(NOT EXISTS ${KERNEL_Z3_FILE})
  message(FATAL_ERROR "${KERNEL_Z3_NAME} is missing. `tools/dev build` installs it; "
                      "or give the folder of z3-solver as KERNEL_Z3_PACKAGE.")
endif()

add_library(KernelZ3 SHARED IMPORTED GLOBAL)
set_target_properties(KernelZ3 PROPERTIES IMPORTED_LOCATION ${KERNEL_Z3_FILE}
    IMPORTED_SONAME ${KERNEL_Z3_NAME})
set(KERNEL_Z3_INCLUDE ${package}/include)

# Z3 needs the system's C++ runtime, and a process keeps the first that it loads,
# which may be too old for what the host loads next. So the compiler refers to Z3
# weakly, and only the programs that run its passes link it, with this.
set(KERNEL_Z3_WEAK "Z3_API=__attribute__((weak,visibility(\"default\")))")
set(KERNEL_LINK_Z3 -Wl,--push-state,--no-as-needed KernelZ3 -Wl,--pop-state CACHE INTERNAL "")

# It lies beside libkernelopt.so, in a build as in an install.
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
file(CREATE_LINK ${KERNEL_Z3_FILE} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${KERNEL_Z3_NAME} SYMBOLIC)
install(FILES ${KERNEL_Z3_FILE} DESTINATION lib)
