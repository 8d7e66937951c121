# Each folder holds what one release wrote and a program that was written for it. None ever changes.
foreach(release 0.1.0 0.2.0)
  add_executable(program-${release} ${release}/program.c)
  target_link_libraries(program-${release} PRIVATE berth-conic m)
  add_test(NAME release-${release} COMMAND program-${release}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${release})
endforeach()
