# The headers, and the files by which pkg-config and CMake find an installed tree wherever it is.
include(CMakePackageConfigHelpers)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/prof TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/prof)
install(EXPORT prof-targets NAMESPACE prof:: DESTINATION ${package_dir} FILE prof-config.cmake)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/prof-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/prof-config-version.cmake DESTINATION ${package_dir})

function(prof_install_pkg_config name description)
  set(here ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  file(RELATIVE_PATH to_headers ${here} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  get_target_property(private_libraries ${name}-static LINK_LIBRARIES)
  list(TRANSFORM private_libraries PREPEND -l REGEX "^[^/-]")
  list(JOIN private_libraries " " private_libraries)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/library.pc.in ${PROJECT_BINARY_DIR}/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

prof_install_pkg_config(prof "An embeddable sampling profiler")
prof_install_pkg_config(prof-reader "Reads the logs that libprof writes")
configure_file(${CMAKE_CURRENT_LIST_DIR}/prof-heap.pc.in ${PROJECT_BINARY_DIR}/prof-heap.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/prof-heap.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/libprof
        RENAME copyright)
