# The zip's contents. Windows looks for a DLL beside its program, so they all share one folder.
set(libraries berth)
if(BERTH_SOLVER)
  list(APPEND libraries berth-sparse berth-conic)
  install(TARGETS berth-command DESTINATION . COMPONENT zip)
endif()
install(TARGETS ${libraries} berth-probe RUNTIME DESTINATION . COMPONENT zip
                                         ARCHIVE DESTINATION lib COMPONENT zip)

# Import libraries for Microsoft's linker, beside those for mingw-w64's.
find_program(BERTH_LLD_LINK NAMES lld-link-19 lld-link REQUIRED)
foreach(library ${libraries})
  set(stem ${PROJECT_BINARY_DIR}/lib${library})
  add_custom_command(OUTPUT ${stem}.lib DEPENDS ${library} VERBATIM
                     COMMAND ${BERTH_LLD_LINK} /machine:x64 /def:${stem}.def /out:${stem}.dll)
  add_custom_target(${library}-import-library ALL DEPENDS ${stem}.lib)
  install(FILES ${stem}.lib DESTINATION lib COMPONENT zip)
endforeach()

file(GLOB fortran bindings/fortran/*.f90)
install(DIRECTORY include docs DESTINATION . COMPONENT zip)
install(FILES ${fortran} DESTINATION include/berth COMPONENT zip)
install(FILES README.md LICENSE DESTINATION . COMPONENT zip)
install(DIRECTORY ${BERTH_WINDOWS_LIBRARIES}/licences DESTINATION . COMPONENT zip)
install(FILES ${BERTH_WINDOWS_LIBRARIES}/bin/libcurl.dll DESTINATION . COMPONENT zip)

if(BERTH_PYTHON)
  install(TARGETS berth-python berth-command berth-probe DESTINATION berth COMPONENT wheel)
  install(DIRECTORY bindings/python/berth DESTINATION . COMPONENT wheel PATTERN __pycache__ EXCLUDE)
  install(DIRECTORY ${BERTH_WINDOWS_LIBRARIES}/licences DESTINATION berth COMPONENT wheel)
  install(FILES ${BERTH_WINDOWS_LIBRARIES}/bin/libcurl.dll DESTINATION berth COMPONENT wheel)
endif()
