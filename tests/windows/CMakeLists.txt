# Assessing is the same function on every system, so these machines replay on Linux too.
berth_test(windows-machines SOURCES test_machines.c)
if(NOT WIN32)
  return()
endif()

berth_test(windows-system SOURCES test_system.c)
berth_test(heap SOURCES ../os/test_heap.c LIBRARIES berth-sparse-static)
berth_test(windows-budget SOURCES test_budget.c LIBRARIES berth-sparse-static)

# The stand-ins take the place of Wine's own DLLs only in a program of this name.
add_custom_command(TARGET test-windows-budget POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:berth-probe> ${PROJECT_BINARY_DIR}/tests)

set(vendor ${PROJECT_SOURCE_DIR}/build/vendor)
add_executable(llama-server stand-ins/server.c)
target_link_libraries(llama-server PRIVATE berth-static)
add_custom_target(windows-short)
add_dependencies(windows-short llama-server)
add_custom_target(windows-long)

# windows_stand_in(TARGET NAME FOLDER) makes TARGET the file FOLDER/NAME.dll.
function(windows_stand_in target name folder)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name} SUFFIX .dll
                        RUNTIME_OUTPUT_DIRECTORY ${folder} ARCHIVE_OUTPUT_DIRECTORY imports)
  target_link_libraries(${target} PRIVATE berth-static)
  target_link_options(${target} PRIVATE LINKER:--export-all-symbols,--exclude-libs,ALL)
  add_dependencies(windows-short ${target})
endfunction()

# scripted(NAME API HEADERS SOURCE) is one of the libraries that play a script.
set(common ../devices/stand-ins)
function(scripted name api headers source)
  add_library(stand-in-${name} SHARED ${common}/script.c ${source})
  target_compile_definitions(stand-in-${name} PRIVATE API="${api}" __HIP_PLATFORM_AMD__
                             TARGET_OPTION="--offload-arch=")
  target_include_directories(stand-in-${name} SYSTEM PRIVATE ${headers})
  windows_stand_in(stand-in-${name} ${name} ${PROJECT_BINARY_DIR}/tests/stand-ins)
endfunction()

scripted(nvcuda cuda ${vendor}/cuda ${common}/cuda.c)
scripted(nvml nvml ${vendor}/nvml ${common}/nvml.c)
scripted(amdhip64_6 hip ${vendor}/hip6 ${common}/hip.c)
scripted(hiprtc0602 hip ${vendor}/hip6 ${common}/hiprtc.c)
scripted(ze_loader level-zero ${vendor}/ze ${common}/level_zero.c)
scripted(opencl opencl "" ${common}/opencl.c)
scripted(vulkan-1 vulkan "" ${common}/vulkan.c)
foreach(name dxgi gdi32 pdh)
  scripted(${name} wddm "" stand-ins/${name}.c)
endforeach()

# The project enables no C++, and this one file needs no library for it.
add_custom_command(OUTPUT dxcore.obj DEPENDS stand-ins/dxcore.cpp VERBATIM
  COMMAND ${BERTH_CLANG} --target=x86_64-w64-mingw32 -std=c++17 -fno-rtti -fno-exceptions
          -I${PROJECT_SOURCE_DIR}/tests -idirafter /usr/include/directx
          -c ${CMAKE_CURRENT_SOURCE_DIR}/stand-ins/dxcore.cpp -o dxcore.obj)
scripted(dxcore wddm "" ${CMAKE_CURRENT_BINARY_DIR}/dxcore.obj)

# The HIP that runs kernels is laid out as AMD's SDK is, for HIP_PATH.
include(../hip/stand-in/Part.cmake)
hip_stand_in(7 ${vendor}/hip7)
target_include_directories(hiprtc-7 SYSTEM PRIVATE ${vendor}/hip6)

# under_wine(LABEL NAME PROGRAM [ARGUMENTS ...] [SETTINGS ...]) runs another folder's test-PROGRAM.
function(under_wine label name program)
  cmake_parse_arguments(PARSE_ARGV 3 test "" "" "ARGUMENTS;SETTINGS")
  add_dependencies(windows-${label} test-${program})
  add_test(NAME wine-${name} COMMAND test-${program} ${test_ARGUMENTS})
  set_tests_properties(wine-${name} PROPERTIES LABELS ${label} TIMEOUT 1800
    ENVIRONMENT "OPENBLAS_NUM_THREADS=1;${test_SETTINGS}")
endfunction()

foreach(program windows-machines windows-system heap cpu sparse concurrent)
  under_wine(short ${program} ${program})
endforeach()
foreach(program conic supernodes methods toolbox random market order-elimination order-order order-saved)
  under_wine(long ${program} ${program})
endforeach()
set(hip HIP_PATH=Z:${CMAKE_CURRENT_BINARY_DIR}/sdk STAND_IN_TARGETS=gfx1100 BERTH_TIMEOUT=60)
under_wine(short budget windows-budget SETTINGS ${hip})
under_wine(long sparse-hip sparse ARGUMENTS hip SETTINGS ${hip})
foreach(program gpu toolbox methods)
  under_wine(long ${program}-hip ${program} ARGUMENTS hip small SETTINGS ${hip})
endforeach()

# Wine's own opencl.dll hands its calls to PoCL.
under_wine(long sparse-opencl sparse ARGUMENTS opencl small)

add_test(NAME declarations-d3dkmt COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/declarations/check ${vendor})
set_tests_properties(declarations-d3dkmt PROPERTIES LABELS short)
