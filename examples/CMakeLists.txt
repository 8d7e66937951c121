add_executable(admm admm.c)
target_link_libraries(admm PRIVATE berth-sparse m)

add_executable(make-kkt make_kkt.c)
