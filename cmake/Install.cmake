# The installed tree has no absolute path in it, so it can be moved.

include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Hilo")
set(support_dir "${CMAKE_INSTALL_LIBDIR}/hilo")

install(TARGETS hilo EXPORT HiloTargets)
install(TARGETS hilo_cli)
install(TARGETS hilo-compile-helper DESTINATION "${support_dir}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/hilo" TYPE INCLUDE)
if(HILO_XLA_CPU_DIR)
  install(DIRECTORY "${HILO_XLA_CPU_DIR}/" DESTINATION "${support_dir}/engines/xla-cpu")
  install(DIRECTORY "${HILO_OPENBLAS_DIR}/" DESTINATION "${support_dir}/engines/openblas")
endif()

install(EXPORT HiloTargets NAMESPACE Hilo:: FILE HiloConfig.cmake DESTINATION "${package_dir}")
write_basic_package_version_file("${PROJECT_BINARY_DIR}/HiloConfigVersion.cmake" COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/HiloConfigVersion.cmake" DESTINATION "${package_dir}")

file(RELATIVE_PATH pkgconfig_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/hilo.pc.in" "${PROJECT_BINARY_DIR}/hilo.pc" @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/hilo.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
