# berth_fuzz(NAME LIBRARY [SOURCE...]) makes NAME.c the libFuzzer target fuzz-NAME, whose seeds are
# in seeds/NAME. Only scripts/fuzz builds them.
function(berth_fuzz name library)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${name}.c ${ARGN})
  target_link_libraries(fuzz-${name} PRIVATE ${library})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
endfunction()

berth_fuzz(capture berth-static machine.c)
berth_fuzz(files berth-static machine.c)
berth_fuzz(reply berth-static machine.c)
berth_fuzz(gguf berth-static)
berth_fuzz(server berth-static)
berth_fuzz(listing berth-static ${PROJECT_SOURCE_DIR}/src/cli/fit_hub.c)
berth_fuzz(market berth-sparse-static)
berth_fuzz(ordering berth-sparse-static)
