# The library, its headers, the command, the fronts, and the files behind find_package(tenfold).

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(tenfold_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")

install(TARGETS tenfold tenfold_cli EXPORT tenfold)
install(TARGETS tenfold_pjrt)
get_target_property(kind tenfold_python TYPE)
if(kind STREQUAL SHARED_LIBRARY)
  install(TARGETS tenfold_python)
endif()
if(TARGET tenfold_mpi)
  install(TARGETS tenfold_mpi DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(DIRECTORY include/tenfold TYPE INCLUDE)

# The library's dependencies are all private, so the package need not look for them.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tenfold)
install(EXPORT tenfold NAMESPACE tenfold:: FILE tenfold-targets.cmake DESTINATION ${package_folder})
install(FILES cmake/tenfold-config.cmake cmake/TenfoldAddLibrary.cmake DESTINATION ${package_folder})
write_basic_package_version_file(tenfold-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tenfold-config-version.cmake DESTINATION ${package_folder})
