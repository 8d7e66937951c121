# Each NAME.c is the program bench-NAME, which may use the library's internal headers.
if(BERTH_TESTS)
  file(GLOB programs CONFIGURE_DEPENDS *.c)
  foreach(source ${programs})
    get_filename_component(name ${source} NAME_WE)
    add_executable(bench-${name} ${source})
    target_link_libraries(bench-${name} PRIVATE berth-sparse-static)
  endforeach()
endif()
