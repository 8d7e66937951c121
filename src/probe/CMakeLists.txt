# The probe's code is in libberth, so that a program can be its own probe.
berth_sources(sources .)
list(FILTER sources EXCLUDE REGEX "^program/")
add_library(berth-probing OBJECT ${sources})
target_link_libraries(berth PRIVATE berth-probing)
target_link_libraries(berth-static PUBLIC berth-probing)

set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/kernels)
berth_embed(berth-probing brt_check_ptx ${kernels}/check.ptx)
berth_embed(berth-probing brt_check_cl ${kernels}/check.cl)
berth_embed(berth-probing brt_check_hip ${kernels}/check.hip)

# embed_spirv(SYMBOL SOURCE PROGRAM FLAGS...) embeds nothing where the program is missing.
function(embed_spirv symbol source program)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.spv)
  find_program(BERTH_${program} ${program})
  if(BERTH_${program})
    add_custom_command(OUTPUT ${output} DEPENDS ${source} VERBATIM
                       COMMAND ${BERTH_${program}} ${ARGN} ${source} -o ${output})
  else()
    message(STATUS "No ${program}, so ${source} is left out and its API stays unchecked")
    set(output ${CMAKE_CURRENT_BINARY_DIR}/empty.spv)
    file(TOUCH ${output})
  endif()
  berth_embed(berth-probing ${symbol} ${output})
endfunction()
embed_spirv(brt_check_vulkan ${kernels}/check.comp glslangValidator --quiet -V)
embed_spirv(brt_check_level_zero ${kernels}/check.spvasm spirv-as --target-env spv1.0)

add_executable(berth-probe program/main.c)
target_link_libraries(berth-probe PRIVATE berth-static)
target_link_options(berth-probe PRIVATE $<$<PLATFORM_ID:Linux>:-Wl,--as-needed>)
