pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET lapacke)
file(GLOB sources CONFIGURE_DEPENDS *.c)
berth_test(toolbox SOURCES ${sources} ../sparse/systems.c
           LIBRARIES berth-sparse-static PkgConfig::LAPACKE)

foreach(device opencl cuda)
  add_test(NAME toolbox-${device} COMMAND test-toolbox ${device})
endforeach()
add_test(NAME toolbox-oclgrind COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/../sparse/under-oclgrind
                                       $<TARGET_FILE:test-toolbox> opencl small)
set_tests_properties(toolbox-opencl toolbox-cuda toolbox-oclgrind
                     PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)
