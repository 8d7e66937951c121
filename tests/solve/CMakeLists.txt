berth_test(market SOURCES test_market.c LIBRARIES berth-sparse-static)
berth_test(solve-command SOURCES test_command.c LIBRARIES berth-sparse-static)
add_dependencies(test-solve-command make-kkt)

add_test(NAME admm COMMAND admm)

if(BERTH_MPI)
  berth_test(mpi SOURCES test_mpi.c)
  add_library(tight-mumps MODULE tight_mumps.c)
  set_target_properties(tight-mumps PROPERTIES C_VISIBILITY_PRESET default)
  target_compile_definitions(tight-mumps PRIVATE REAL_MUMPS="${BERTH_MUMPS}")
  target_compile_definitions(test-mpi PRIVATE TIGHT_MUMPS="$<TARGET_FILE:tight-mumps>")
  add_dependencies(test-mpi make-kkt tight-mumps)
endif()

if(BERTH_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME wide-set
           COMMAND Python::Interpreter -B ${PROJECT_SOURCE_DIR}/bench/accuracy.py --wide --scale 0.005
                   --berth $<TARGET_FILE:berth-command> --generated ${CMAKE_CURRENT_BINARY_DIR}/wide)
endif()
