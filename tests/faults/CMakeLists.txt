# The test links the stand-in, so that the solver's dlopen of this soname finds it already loaded.
find_library(BERTH_OPENCL NAMES libOpenCL.so.1 REQUIRED)
add_library(failing-opencl SHARED failing_opencl.c)
set_target_properties(failing-opencl PROPERTIES OUTPUT_NAME OpenCL SOVERSION 1
                      C_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(failing-opencl PRIVATE REAL_OPENCL="${BERTH_OPENCL}")

berth_test(faults SOURCES test_faults.c ../sparse/systems.c
           LIBRARIES berth-sparse-static failing-opencl PkgConfig::LAPACKE)
target_link_options(test-faults PRIVATE -Wl,--wrap=brt_survey_gpus,--wrap=brt_gpu_job_ms)

berth_test(survey SOURCES test_survey.c LIBRARIES berth-sparse-static failing-opencl)
target_link_options(test-survey PRIVATE -Wl,--wrap=berth_discover,--wrap=berth_device_count
                                        -Wl,--wrap=berth_read_device)
