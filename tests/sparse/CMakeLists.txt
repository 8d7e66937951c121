file(GLOB sources CONFIGURE_DEPENDS *.c)
berth_test(sparse SOURCES ${sources} LIBRARIES berth-sparse-static PkgConfig::LAPACKE)
berth_device_tests(sparse)
