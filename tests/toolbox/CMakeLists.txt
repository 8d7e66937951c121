pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET lapacke)
file(GLOB sources CONFIGURE_DEPENDS *.c)
berth_test(toolbox SOURCES ${sources} ../sparse/systems.c
           LIBRARIES berth-sparse-static PkgConfig::LAPACKE)
berth_device_tests(toolbox)
