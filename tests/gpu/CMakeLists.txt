berth_test(gpu SOURCES test_gpu.c ../cpu/systems.c LIBRARIES berth-sparse-static)
if(BERTH_OCLGRIND)
  berth_exhaustive_test(gpu-oclgrind ${PROJECT_SOURCE_DIR}/tests/sparse/under-oclgrind
                        $<TARGET_FILE:test-gpu> opencl small)
else()
  skipped_test(gpu-oclgrind "it needs oclgrind")
endif()
add_test(NAME gpu-cuda COMMAND test-gpu cuda)
set_tests_properties(gpu gpu-cuda PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)

berth_test(sum-groups SOURCES test_sum_groups.c LIBRARIES berth-sparse-static)
