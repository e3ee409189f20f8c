# What `cmake --install` gives, and what find_package(KernelOpt) then finds. The
# prefix may be moved afterwards.
include(CMakePackageConfigHelpers)

set_target_properties(kernelopt PROPERTIES EXPORT_NAME Compiler)
set_target_properties(kernelopt-runtime PROPERTIES EXPORT_NAME Runtime)
install(TARGETS kernelopt kernelopt-runtime kernel-opt kernel-compile kernel-run kernel-lsp-server
        EXPORT KernelOpt RUNTIME DESTINATION bin LIBRARY DESTINATION lib
        INCLUDES DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/kernel-c DESTINATION include)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/NOTICE
        DESTINATION share/doc/kernelopt)

# The libraries show nothing that they depend on, so their targets are the whole package.
install(EXPORT KernelOpt NAMESPACE KernelOpt:: FILE KernelOptConfig.cmake
        DESTINATION lib/cmake/KernelOpt)
write_basic_package_version_file(KernelOptConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/KernelOptConfigVersion.cmake DESTINATION lib/cmake/KernelOpt)
