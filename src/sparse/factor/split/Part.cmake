berth_compile_for_types(berth-solver ${CMAKE_CURRENT_LIST_DIR}/rows.c complex128)
