file(GLOB sources CONFIGURE_DEPENDS *.c)
berth_test(toolbox SOURCES ${sources} ../sparse/harness.c ../sparse/systems.c
           LIBRARIES berth-sparse-static PkgConfig::LAPACKE)
berth_device_tests(toolbox)
