find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
if(WIN32)
  include(windows/Support.cmake)
else()
  pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET lapacke)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
include_directories(.)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test-support STATIC ${only_on_request} ${support_sources})
target_link_libraries(test-support PUBLIC berth-static PkgConfig::CMOCKA)
target_compile_definitions(test-support PUBLIC BUILD_DIR="${PROJECT_BINARY_DIR}"
                                               SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# berth_test(NAME SOURCES ... [LIBRARIES ...]) builds the cmocka program test-NAME and registers it.
function(berth_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(test-${name} ${test_SOURCES})
  target_link_libraries(test-${name} PRIVATE test-support ${test_LIBRARIES})
  add_dependencies(test-${name} berth-command)
  add_test(NAME ${name} COMMAND test-${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

function(skipped_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
  message(STATUS "The test ${name} will be skipped: ${reason}")
endfunction()

find_program(BERTH_OCLGRIND oclgrind)

# berth_device_tests(NAME) also runs test-NAME on each GPU API, and its small group under Oclgrind.
function(berth_device_tests name)
  foreach(device opencl cuda)
    add_test(NAME ${name}-${device} COMMAND test-${name} ${device})
  endforeach()
  if(BERTH_OCLGRIND)
    add_test(NAME ${name}-oclgrind COMMAND ${PROJECT_SOURCE_DIR}/tests/sparse/under-oclgrind
                                           $<TARGET_FILE:test-${name}> opencl small)
  else()
    skipped_test(${name}-oclgrind "it needs oclgrind")
  endif()
  set_tests_properties(${name}-opencl ${name}-cuda ${name}-oclgrind
                       PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)
endfunction()

# berth_exhaustive_test(NAME COMMAND...) is too slow for `make test`, so only CI runs it.
function(berth_exhaustive_test name)
  add_test(NAME ${name} COMMAND ${ARGN} CONFIGURATIONS exhaustive)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 LABELS exhaustive)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
if(WIN32)
  list(FILTER suites INCLUDE REGEX "/(${windows_folders})/CMakeLists.txt$")
endif()
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder} ${only_on_request})
endforeach()
