# Z3, as its makers publish it, in the Python package z3-solver.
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

set(KERNEL_Z3_INCLUDE ${package}/include)

# The prover opens it on first use. It lies beside libkernelopt.so, in a build as
# in an install.
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
file(CREATE_LINK ${KERNEL_Z3_FILE} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${KERNEL_Z3_NAME} SYMBOLIC)
install(FILES ${KERNEL_Z3_FILE} DESTINATION lib)
