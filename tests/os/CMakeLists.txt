berth_test(pool SOURCES test_pool.c LIBRARIES berth-sparse-static)
berth_test(heap SOURCES test_heap.c LIBRARIES berth-sparse-static)
berth_test(threads SOURCES test_threads.c)
berth_test(throttle SOURCES test_throttle.c)

add_library(shared-plugin MODULE plugin.c)
target_link_libraries(shared-plugin PRIVATE berth-sparse)
add_library(static-plugin MODULE plugin.c)
target_link_libraries(static-plugin PRIVATE berth-sparse-static)
berth_test(guest SOURCES test_guest.c LIBRARIES berth-sparse-static)
target_compile_definitions(test-guest PRIVATE SHARED_PLUGIN="$<TARGET_FILE:shared-plugin>"
                                              STATIC_PLUGIN="$<TARGET_FILE:static-plugin>")
add_dependencies(test-guest shared-plugin static-plugin)
