# The headers_* variables and skipped_test come from tests/devices.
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

# hip_suite(NAME VERSION TARGET) runs the solver's suite on a stand-in.
function(hip_suite name version target)
  add_test(NAME ${name} COMMAND test-sparse hip)
  set(here ${CMAKE_CURRENT_BINARY_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "LD_LIBRARY_PATH=${here}/hip-${version};STAND_IN_TARGETS=${target};XDG_CACHE_HOME=${here}/cache")
endfunction()
hip_suite(sparse-hip-wave64 5 gfx906)
hip_suite(sparse-hip-wave32 ${newest} gfx1103)
