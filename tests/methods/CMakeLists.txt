file(GLOB sources CONFIGURE_DEPENDS *.c)
berth_test(methods SOURCES ${sources} ../toolbox/suite.c ../sparse/harness.c ../sparse/systems.c
           LIBRARIES berth-sparse-static PkgConfig::LAPACKE)
berth_device_tests(methods)

# LAPACK's threads would spin against those of the tests beside it.
set_tests_properties(methods methods-opencl methods-cuda PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
