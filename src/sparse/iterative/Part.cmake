set(iterative_parts dialect.h iterative/operations.h iterative/items.h iterative/chains.h
                    iterative/kernels.cl)
list(TRANSFORM iterative_parts PREPEND ${PROJECT_SOURCE_DIR}/src/kernels/)
set(iterative ${CMAKE_CURRENT_BINARY_DIR}/iterative)
add_custom_command(
  OUTPUT ${iterative}.cl
  COMMAND ${CMAKE_COMMAND} -E cat ${iterative_parts} > ${iterative}.cl
  DEPENDS ${iterative_parts})
berth_embed(berth-solver brt_iterative_source ${iterative}.cl)

if(BERTH_HAVE_PTX)
  set_property(SOURCE ${CMAKE_CURRENT_LIST_DIR}/gpu.c PROPERTY COMPILE_DEFINITIONS BRT_HAVE_PTX)
  berth_ptx(${iterative}.ptx ${iterative}.cl ARCH 50 ISA 60 DEFINES REAL=double WIDTH=1)
  berth_embed(berth-solver brt_iterative_ptx ${iterative}.ptx)
endif()
