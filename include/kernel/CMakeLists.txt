# Everything that mlir-tblgen generates. An output that has not changed keeps
# its timestamp, so editing an op's description rebuilds nothing.
function(kernel_generate source output)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${output})
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(OUTPUT ${path} DEPFILE ${path}.d
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/include
      COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen ${ARGN} ${includes}
              -I${PROJECT_SOURCE_DIR}/include kernel/${source}
              --write-if-changed -o ${path} -d ${path}.d
      DEPENDS ${source})
  set(generated ${generated} ${path} PARENT_SCOPE)
endfunction()

function(kernel_generate_pair source stem what)
  kernel_generate(${source} ${stem}.h.inc -gen-${what}-decls ${ARGN})
  kernel_generate(${source} ${stem}.cpp.inc -gen-${what}-defs ${ARGN})
  set(generated ${generated} PARENT_SCOPE)
endfunction()

kernel_generate_pair(Dialect/KernelDialect.td Dialect/KernelDialect dialect)
kernel_generate_pair(Dialect/KernelDialect.td Dialect/KernelEnums enum)
kernel_generate_pair(Dialect/KernelDialect.td Dialect/KernelTypes typedef)
kernel_generate_pair(Dialect/KernelDialect.td Dialect/KernelAttrs attrdef)
kernel_generate_pair(Dialect/KernelOps.td Dialect/KernelOps op)
kernel_generate_pair(Dialect/KernelInterfaces.td Dialect/KernelInterfaces
                     op-interface)
kernel_generate_pair(Dialect/SchedDialect.td Dialect/SchedDialect dialect)
kernel_generate_pair(Dialect/SchedDialect.td Dialect/SchedEnums enum)
kernel_generate_pair(Dialect/SchedDialect.td Dialect/SchedTypes typedef)
kernel_generate_pair(Dialect/SchedDialect.td Dialect/SchedAttrs attrdef)
kernel_generate_pair(Dialect/SchedOps.td Dialect/SchedOps op)
kernel_generate_pair(Dialect/PTX.td Dialect/PTXDialect dialect -dialect=ptx)
kernel_generate_pair(Dialect/PTX.td Dialect/PTXOps op)
kernel_generate_pair(Dialect/CompositeOps.td Dialect/Composites op)
kernel_generate_pair(Dialect/MatmulEnums.td Dialect/MatmulEnums enum)
kernel_generate_pair(Triton/TritonDialect.td Triton/TritonDialect dialect)
kernel_generate_pair(Triton/TritonDialect.td Triton/TritonTypes typedef)
kernel_generate_pair(Triton/TritonDialect.td Triton/TritonAttrs attrdef)
kernel_generate_pair(Triton/TritonOps.td Triton/TritonOps op)
foreach(folder Triton Transforms Checks Schedule Verify Conversion Workarounds)
  kernel_generate(${folder}/Passes.td ${folder}/Passes.h.inc -gen-pass-decls
                  -name ${folder})
endforeach()
add_custom_target(KernelGenerated DEPENDS ${generated})
