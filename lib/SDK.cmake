# The SDK, with which passes and dialects are built out of tree.
#
# A plugin must share the tool's MLIR, LLVM and C++ runtime, all of which
# libkernelopt.so hides. So libkernelopt-sdk.so is linked from the same objects,
# and exports them. Only the tools that are installed with it load it.
get_property(libraries GLOBAL PROPERTY KERNEL_LIBRARIES)
set(exports ${CMAKE_CURRENT_LIST_DIR}/SDK.map)

# A plugin may call all of these, and not just what the compiler happens to.
set(whole MLIRAnalysis MLIRArithDialect MLIRArithUtils MLIRDialectUtils
    MLIRFuncDialect MLIRIR MLIRMathDialect MLIRMemRefDialect MLIRParser MLIRPass MLIRRewrite
    MLIRSCFDialect MLIRSupport MLIRTransformUtils MLIRTransforms)
list(TRANSFORM whole REPLACE .+ "${LLVM_LIBRARY_DIR}/lib\\0.a")
# So may it all of LLVM's support library, but for the binding to the system's Z3.
set(support ${CMAKE_CURRENT_BINARY_DIR}/libLLVMSupportWithoutZ3.a)
add_custom_command(OUTPUT ${support} DEPENDS ${LLVM_LIBRARY_DIR}/libLLVMSupport.a VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy ${LLVM_LIBRARY_DIR}/libLLVMSupport.a ${support}
    COMMAND ${CMAKE_AR} d ${support} Z3Solver.cpp.o)

add_library(kernelopt-sdk SHARED ${support})
target_link_libraries(kernelopt-sdk PRIVATE ${libraries}
    "$<LINK_LIBRARY:WHOLE_ARCHIVE,${support},${whole}>" KernelUpstream)
target_link_options(kernelopt-sdk PRIVATE
    LINKER:--version-script=${exports},--build-id=fast,-Bsymbolic-functions ${KERNEL_NO_UNDEFINED})
target_compile_features(kernelopt-sdk INTERFACE cxx_std_20)
target_include_directories(kernelopt-sdk INTERFACE
    "$<INSTALL_INTERFACE:include;${LLVM_INCLUDE_DIRS};${MLIR_INCLUDE_DIRS}>")
set_target_properties(kernelopt-sdk PROPERTIES LINKER_LANGUAGE CXX LINK_DEPENDS ${exports}
    EXPORT_NAME SDK LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sdk/lib
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)

# The tools need the library even where the rest of the SDK is left out.
install(TARGETS kernelopt-sdk EXPORT KernelOptSDK LIBRARY DESTINATION lib COMPONENT Product)
install(EXPORT KernelOptSDK NAMESPACE KernelOpt:: FILE KernelOptSDKTargets.cmake
        DESTINATION lib/cmake/KernelOpt COMPONENT SDK)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/kernel ${PROJECT_BINARY_DIR}/include/kernel
        DESTINATION include COMPONENT SDK
        FILES_MATCHING PATTERN *.h PATTERN *.td PATTERN *.h.inc PATTERN CMakeFiles EXCLUDE)
configure_file(${CMAKE_CURRENT_LIST_DIR}/KernelOptSDK.cmake.in KernelOptSDK.cmake @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/KernelOptSDK.cmake DESTINATION lib/cmake/KernelOpt
        COMPONENT SDK)
