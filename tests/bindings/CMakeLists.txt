foreach(variant 3.2 3.3 3.4 3.4-long)
  berth_test(scs-${variant} SOURCES test_scs.c ${PROJECT_SOURCE_DIR}/bindings/scs/backend.c
             LIBRARIES berth-sparse-static)
  target_include_directories(test-scs-${variant} PRIVATE scs)
endforeach()
target_compile_definitions(test-scs-3.2 PRIVATE SCS_UPDATE_IS_VOID)
target_compile_definitions(test-scs-3.4 PRIVATE SCS_SOLVE_REFINES)
target_compile_definitions(test-scs-3.4-long PRIVATE SCS_SOLVE_REFINES DLONG)

berth_test(ma97 SOURCES test_ma97.c ${PROJECT_SOURCE_DIR}/bindings/ipopt/ma97.c
           LIBRARIES berth-sparse-static)

if(BERTH_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME python COMMAND Python::Interpreter -m pytest -q -p no:cacheprovider
                               ${CMAKE_CURRENT_SOURCE_DIR})
  # LAPACK's threads would spin against those of the tests beside it.
  set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/package OPENBLAS_NUM_THREADS=1)
  set_tests_properties(python PROPERTIES TIMEOUT 900 ENVIRONMENT "${environment}")
endif()
