berth_test(kernel-cache SOURCES test_cache.c LIBRARIES berth-sparse-static)

add_library(test-programs STATIC programs.c ../sparse/systems.c)
berth_embed(test-programs test_dialect ${PROJECT_SOURCE_DIR}/src/kernels/dialect.h)
pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET lapacke)
target_link_libraries(test-programs PUBLIC test-support berth-sparse-static PkgConfig::LAPACKE)

add_library(small-card MODULE small_card.c)
set_target_properties(small-card PROPERTIES C_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
foreach(name opencl without-doubles)
  string(REPLACE - _ file ${name})
  berth_test(${name} SOURCES test_${file}.c LIBRARIES test-programs)
  target_compile_definitions(test-${name} PRIVATE SMALL_CARD_LAYER="$<TARGET_FILE:small-card>")
  add_dependencies(test-${name} small-card)
endforeach()

add_test(NAME sparse-opencl-small-card COMMAND test-sparse opencl)
set_tests_properties(sparse-opencl-small-card PROPERTIES TIMEOUT 600 DEPENDS sparse-opencl
                     ENVIRONMENT OPENCL_LAYERS=$<TARGET_FILE:small-card>)

include(Kernels.cmake)

get_directory_property(hip5 DIRECTORY ../devices DEFINITION headers_hip)
get_directory_property(hip6 DIRECTORY ../devices DEFINITION headers_hip6)
get_directory_property(hip7 DIRECTORY ../devices DEFINITION headers_hip7)
if(NOT hip5 OR NOT BERTH_CLANG)
  skipped_test(hip "it needs libamdhip64-dev and clang")
  return()
endif()

include(stand-in/Part.cmake)
foreach(version 5 6 7)
  if(hip${version})
    hip_stand_in(${version} ${hip${version}})
    set(newest ${version})
  endif()
endforeach()

# hip_suite(NAME VERSION TARGET COMMAND...) runs one of the solver's suites on a stand-in.
function(hip_suite name version target)
  add_test(NAME ${name} COMMAND ${ARGN})
  set(here ${CMAKE_CURRENT_BINARY_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "LD_LIBRARY_PATH=${here}/hip-${version};STAND_IN_TARGETS=${target};XDG_CACHE_HOME=${here}/cache")
endfunction()
hip_suite(sparse-hip-wave64 5 gfx906 test-sparse hip)
hip_suite(sparse-hip-wave32 ${newest} gfx1103 test-sparse hip)
hip_suite(toolbox-hip 5 gfx906 test-toolbox hip small)

foreach(version 5 6 7)
  if(hip${version})
    berth_test(hip${version} SOURCES test_runtime.c LIBRARIES test-programs amdhip64-${version})
    set_tests_properties(hip${version} PROPERTIES
                         ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache)
  endif()
endforeach()

berth_test(hip-command SOURCES test_command.c)
target_compile_definitions(test-hip-command PRIVATE STAND_IN="$<TARGET_FILE_DIR:amdhip64-${newest}>")
add_dependencies(test-hip-command amdhip64-${newest} make-kkt)

berth_test(hip-fallback SOURCES test_fallback.c LIBRARIES test-programs amdhip64-${newest})
target_link_options(test-hip-fallback PRIVATE -Wl,--no-as-needed
  -Wl,--wrap=berth_discover,--wrap=berth_device_count,--wrap=berth_read_device
  -Wl,--wrap=brt_gpu_measure,--wrap=brt_gpu_job_ms)
