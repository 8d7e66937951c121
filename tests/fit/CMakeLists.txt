add_library(test-models STATIC header.c models.c plans.c)
target_link_libraries(test-models PUBLIC test-support)

foreach(name reader footprint planner library server remote)
  berth_test(fit-${name} SOURCES test_${name}.c LIBRARIES test-models)
endforeach()
target_sources(test-fit-remote PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/fit_http.c
                                       ${PROJECT_SOURCE_DIR}/src/cli/fit_hub.c)
berth_test(fit-machines SOURCES test_machines.c LIBRARIES test-models test-machine)

# llama.cpp's recorded figures and plans. These skip without BERTH_CORPUS.
foreach(check truth varied choices)
  add_test(NAME fit-${check} COMMAND python3 -B ${PROJECT_SOURCE_DIR}/bench/fit.py ${check}
                                     --berth $<TARGET_FILE:berth-command>)
  set_tests_properties(fit-${check} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()
