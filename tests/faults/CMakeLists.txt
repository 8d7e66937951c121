# The test links the stand-in, so that the solver's dlopen of this soname finds it already loaded.
find_library(BERTH_OPENCL NAMES libOpenCL.so.1 REQUIRED)
add_library(failing-opencl SHARED failing_opencl.c)
set_target_properties(failing-opencl PROPERTIES OUTPUT_NAME OpenCL SOVERSION 1
                      C_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(failing-opencl PRIVATE REAL_OPENCL="${BERTH_OPENCL}")

berth_test(faults SOURCES test_faults.c ../methods/lives.c ../toolbox/suite.c
           LIBRARIES test-conic-programs failing-opencl)
target_link_options(test-faults PRIVATE
                    -Wl,--wrap=brt_survey_gpus,--wrap=brt_gpu_job_ms,--wrap=brt_cpu_job_ms)

add_library(one-gpu OBJECT one_gpu.c)
target_link_libraries(one-gpu PRIVATE berth-static)
target_link_options(one-gpu INTERFACE
                    -Wl,--wrap=berth_discover,--wrap=berth_device_count,--wrap=berth_read_device)
berth_test(survey SOURCES test_survey.c LIBRARIES one-gpu berth-sparse-static failing-opencl)
target_link_options(test-survey PRIVATE -Wl,--wrap=berth_private_errand)

add_library(broken-library MODULE broken_library.c)
berth_test(broken-libraries SOURCES test_broken_libraries.c)
target_compile_definitions(test-broken-libraries
                           PRIVATE BROKEN_LIBRARY="$<TARGET_FILE:broken-library>")
add_dependencies(test-broken-libraries broken-library make-kkt)
