file(GLOB sources CONFIGURE_DEPENDS *.c)
berth_test(sparse SOURCES ${sources} LIBRARIES berth-sparse-static PkgConfig::LAPACKE)

foreach(device opencl cuda)
  add_test(NAME sparse-${device} COMMAND test-sparse ${device})
endforeach()
add_test(NAME sparse-oclgrind COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/under-oclgrind
                                      $<TARGET_FILE:test-sparse> opencl small)
set_tests_properties(sparse-opencl sparse-cuda sparse-oclgrind PROPERTIES TIMEOUT 600
                                                                          SKIP_RETURN_CODE 77)
