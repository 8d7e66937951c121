foreach(bits 32 64)
  berth_test(scs-${bits} SOURCES test_scs.c ${PROJECT_SOURCE_DIR}/bindings/scs/backend.c
             LIBRARIES berth-sparse-static)
  target_include_directories(test-scs-${bits} PRIVATE scs)
endforeach()
target_compile_definitions(test-scs-64 PRIVATE DLONG)

if(BERTH_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME python COMMAND Python::Interpreter -m pytest -q -p no:cacheprovider
                               ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES TIMEOUT 600
                                         ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/package)
endif()
