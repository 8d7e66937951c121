# berth_embed(TARGET SYMBOL FILE) gives TARGET the bytes of FILE, followed by a zero, as
#     extern const char SYMBOL[];
#     extern const size_t SYMBOL_bytes;
# FILE may be the output of a custom command in the calling folder.

if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${FILE} digits HEX)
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
    COMMAND ${CMAKE_COMMAND} -DFILE=${file} -DSYMBOL=${symbol} -DOUTPUT=${output} -P
            ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${file}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
