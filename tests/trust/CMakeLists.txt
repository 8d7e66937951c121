foreach(name random long-run)
  string(REPLACE - _ file ${name})
  berth_test(${name} SOURCES test_${file}.c ../sparse/systems.c
             LIBRARIES berth-sparse-static PkgConfig::LAPACKE)
endforeach()
berth_test(concurrent SOURCES test_concurrent.c ${PROJECT_SOURCE_DIR}/src/cli/known_systems.c
           LIBRARIES berth-sparse-static)
