# What needs a vendor's header is built where that is found. scripts/vendor-headers installs those
# that the distribution lacks.
set(BERTH_VENDOR_HEADERS ${PROJECT_SOURCE_DIR}/build/vendor CACHE PATH "Vendors' own headers")
foreach(package cuda cuda13 nvml hip6 hip7 kernel rocblas ze)
  if(EXISTS ${BERTH_VENDOR_HEADERS}/${package})
    set(headers_${package} ${BERTH_VENDOR_HEADERS}/${package})
  endif()
endforeach()
find_path(BERTH_SYSTEM_HIP hip/hiprtc.h NO_CACHE)
if(BERTH_SYSTEM_HIP)
  set(headers_hip ${BERTH_SYSTEM_HIP})
else()
  unset(headers_rocblas) # it includes HIP's
endif()
set(hip_platform __HIP_PLATFORM_AMD__)

include(declarations/Part.cmake)
include(stand-ins/Part.cmake)

add_executable(refresher guest/refresher.c)
target_link_libraries(refresher PRIVATE berth-static)

add_executable(planner guest/planner.c)
target_link_libraries(planner PRIVATE berth-sparse-static)

add_library(test-machine STATIC fake_machine.c expect.c in_process.c)
target_link_libraries(test-machine PUBLIC test-support)
add_dependencies(test-machine stand-ins refresher)
pkg_check_modules(UMOCKDEV IMPORTED_TARGET umockdev-1.0)
target_compile_definitions(test-machine PRIVATE HAS_UMOCKDEV=$<BOOL:${UMOCKDEV_FOUND}>)

file(GLOB programs CONFIGURE_DEPENDS test_*.c)
list(FILTER programs EXCLUDE REGEX "test_ioctls")
foreach(source ${programs})
  string(REGEX REPLACE ".*/test_(.*)\\.c" "devices-\\1" name ${source})
  string(REPLACE _ - name ${name})
  berth_test(${name} SOURCES ${source} LIBRARIES test-machine)
endforeach()

add_dependencies(test-devices-commands make-kkt)
add_dependencies(test-devices-budgets make-kkt planner small-card)
target_compile_definitions(test-devices-budgets PRIVATE SMALL_CARD_LAYER="$<TARGET_FILE:small-card>")

if(UMOCKDEV_FOUND AND headers_kernel)
  berth_test(devices-ioctls SOURCES test_ioctls.c LIBRARIES test-machine PkgConfig::UMOCKDEV)
  target_compile_options(test-devices-ioctls PRIVATE -idirafter${headers_kernel})
else()
  skipped_test(devices-ioctls "it needs libumockdev-dev and the headers of scripts/vendor-headers")
endif()

find_program(BERTH_spirv-val spirv-val)
if(BERTH_spirv-val AND BERTH_spirv-as)
  add_test(NAME devices-level-zero-kernel
           COMMAND ${BERTH_spirv-val} --target-env opencl1.2
                   ${PROJECT_BINARY_DIR}/src/probe/brt_check_level_zero.spv)
endif()
