file(GLOB sources CONFIGURE_DEPENDS *.c)
berth_test(methods SOURCES ${sources} ../toolbox/suite.c ../sparse/systems.c
           LIBRARIES berth-sparse-static PkgConfig::LAPACKE)

foreach(device opencl cuda)
  add_test(NAME methods-${device} COMMAND test-methods ${device})
endforeach()
add_test(NAME methods-oclgrind COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/../sparse/under-oclgrind
                                       $<TARGET_FILE:test-methods> opencl small)
set_tests_properties(methods-opencl methods-cuda methods-oclgrind
                     PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)

# LAPACK's threads would spin against those of the tests beside it.
set_tests_properties(methods methods-opencl methods-cuda PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
