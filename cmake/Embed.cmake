# berth_embed(TARGET SYMBOL FILE [GZIP]) gives TARGET the bytes of FILE, followed by a zero, as
#     extern const char SYMBOL[];
#     extern const size_t SYMBOL_bytes;
# FILE may be the output of a custom command in the calling folder.

if(CMAKE_SCRIPT_MODE_FILE)
  if(MODE STREQUAL GZIP)
    file(ARCHIVE_CREATE OUTPUT ${OUTPUT}.gz PATHS ${FILE} FORMAT raw COMPRESSION GZip)
    # The header's time is cleared, so that builds repeat.
    file(READ ${OUTPUT}.gz start LIMIT 4 HEX)
    file(READ ${OUTPUT}.gz digits OFFSET 8 HEX)
    string(PREPEND digits ${start}00000000)
  else()
    file(READ ${FILE} digits HEX)
  endif()
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${digits}")
  file(WRITE ${OUTPUT} "#include <stddef.h>\n"
       "_Alignas(8) const char ${SYMBOL}[] = {${bytes}0};\n"
       "const size_t ${SYMBOL}_bytes = sizeof ${SYMBOL} - 1;\n")
  return()
endif()

function(berth_embed target symbol file)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DFILE=${file} -DSYMBOL=${symbol} -DOUTPUT=${output} -DMODE=${ARGN}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${file}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
