add_executable(admm admm.c)
target_link_libraries(admm PRIVATE berth-sparse m)

add_executable(make-kkt make_kkt.c)

add_executable(unified unified.c)
target_link_libraries(unified PRIVATE berth)

add_executable(free-memory free_memory.c)
target_link_libraries(free-memory PRIVATE berth)
