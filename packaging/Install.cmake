# Everything finds its neighbours by relative paths, so an installed prefix may be moved.
include(CMakePackageConfigHelpers)
set(here ${CMAKE_CURRENT_LIST_DIR})
set(made ${PROJECT_BINARY_DIR}/packaging)
file(MAKE_DIRECTORY ${made})
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME berth)
file(RELATIVE_PATH lib_to_bin ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# One path serves the build and the installation. CMake would otherwise pad the first with empty
# entries, each of which makes the loader search the working directory.
function(berth_search_path target)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${ARGN}" BUILD_WITH_INSTALL_RPATH ON
                                             INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

set(libraries berth)
set(headers berth.h devices.h fit.h)
if(BERTH_SOLVER)
  list(APPEND libraries berth-sparse berth-conic)
  list(APPEND headers sparse.h conic.h eigen.hpp)
endif()
foreach(library ${libraries})
  configure_file(${here}/${library}.pc.in ${made}/${library}.pc @ONLY)
  install(TARGETS ${library} ${library}-static)
  install(FILES ${made}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
list(TRANSFORM headers PREPEND include/berth/)
file(GLOB fortran bindings/fortran/*.f90)
install(FILES ${headers} ${fortran} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/berth)

# The library looks for the probe beside itself.
file(CREATE_LINK ${lib_to_bin}/berth-probe ${made}/berth-probe SYMBOLIC)
install(TARGETS berth-probe)
install(FILES ${made}/berth-probe DESTINATION ${CMAKE_INSTALL_LIBDIR})

configure_file(${here}/berth-config.cmake.in ${made}/berth-config.cmake @ONLY)
write_basic_package_version_file(${made}/berth-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${made}/berth-config.cmake ${made}/berth-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/berth)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

if(BERTH_SOLVER)
  berth_search_path(berth-sparse $ORIGIN)
  berth_search_path(berth-conic $ORIGIN)
  berth_search_path(berth-command $ORIGIN/${bin_to_lib} $ORIGIN)
  install(TARGETS berth-command)
  install(FILES ${here}/berth.bash RENAME berth
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES ${here}/berth.zsh RENAME _berth
          DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
  install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
  if(NOT CMAKE_CROSSCOMPILING)
    add_custom_command(OUTPUT ${made}/man1/berth.1 DEPENDS berth-command ${here}/write-man-pages
                       COMMAND ${here}/write-man-pages $<TARGET_FILE:berth-command> ${made}/man1
                       VERBATIM)
    add_custom_target(berth-man-pages ALL DEPENDS ${made}/man1/berth.1)
    install(DIRECTORY ${made}/man1 DESTINATION ${CMAKE_INSTALL_MANDIR})
  endif()
endif()
if(BERTH_MPI)
  berth_search_path(berth-mpi $ORIGIN)
  install(TARGETS berth-mpi DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT mpi)
endif()

if(PROJECT_IS_TOP_LEVEL)
  # The package leaves out the MPI module, so that it does not depend on MPI.
  set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} berth berth /)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The Berth project")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4, ocl-icd-libopencl1")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libjansson-dev, zlib1g-dev")
  include(CPack)
endif()
