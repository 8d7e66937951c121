berth_test(pool SOURCES test_pool.c LIBRARIES berth-sparse-static)
berth_test(threads SOURCES test_threads.c)
berth_test(throttle SOURCES test_throttle.c)
