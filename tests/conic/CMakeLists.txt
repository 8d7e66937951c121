add_library(test-conic-programs STATIC programs.c ../sparse/systems.c)
target_link_libraries(test-conic-programs PUBLIC test-support berth-conic-static PkgConfig::LAPACKE)

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
berth_test(conic SOURCES ${sources} suite.c ../sparse/harness.c LIBRARIES test-conic-programs)
berth_device_tests(conic)
