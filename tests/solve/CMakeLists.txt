berth_test(market SOURCES test_market.c LIBRARIES berth-sparse-static)
berth_test(solve-command SOURCES test_command.c LIBRARIES berth-sparse-static)
add_dependencies(test-solve-command make-kkt)

add_test(NAME admm COMMAND admm)

if(BERTH_MPI)
  berth_test(mpi SOURCES test_mpi.c)
  add_dependencies(test-mpi make-kkt)
endif()
