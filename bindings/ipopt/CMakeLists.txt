# It holds the whole solver, so that one path is all that Ipopt needs.
add_library(berth-ma97 MODULE ma97.c)
set_target_properties(berth-ma97 PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(berth-ma97 PRIVATE berth-sparse-static)
target_link_options(berth-ma97 PRIVATE -Wl,--exclude-libs,ALL)
if(NOT SKBUILD)
  install(TARGETS berth-ma97 LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
