# What `cmake --install` gives, and what find_package(KernelOpt) then finds. The
# prefix may be moved afterwards.
include(CMakePackageConfigHelpers)

set_target_properties(kernelopt PROPERTIES EXPORT_NAME Compiler)
set_target_properties(kernelopt-runtime PROPERTIES EXPORT_NAME Runtime)
install(TARGETS kernelopt kernelopt-runtime EXPORT KernelOpt LIBRARY DESTINATION lib
        INCLUDES DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/kernel-c DESTINATION include)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/NOTICE
        DESTINATION share/doc/kernelopt)

install(EXPORT KernelOpt NAMESPACE KernelOpt:: FILE KernelOptTargets.cmake
        DESTINATION lib/cmake/KernelOpt)
write_basic_package_version_file(KernelOptConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/KernelOptConfig.cmake
              ${PROJECT_BINARY_DIR}/KernelOptConfigVersion.cmake
        DESTINATION lib/cmake/KernelOpt)
