berth_objects(berth-splitting .)

set(parts layout.h elementary.h team.h splitting.h triples.h cones.h semidefinite.h anderson.h
          residuals.h operations.cl)
list(TRANSFORM parts PREPEND conic/)
list(PREPEND parts dialect.h square_root.h sum_groups.h)
list(TRANSFORM parts PREPEND ${PROJECT_SOURCE_DIR}/src/kernels/)
set(program ${CMAKE_CURRENT_BINARY_DIR}/conic)
add_custom_command(
  OUTPUT ${program}.cl
  COMMAND ${CMAKE_COMMAND} -E cat ${parts} > ${program}.cl
  DEPENDS ${parts})
berth_embed(berth-splitting brt_conic_source ${program}.cl)

if(BERTH_HAVE_PTX)
  set_property(SOURCE operations.c PROPERTY COMPILE_DEFINITIONS BRT_HAVE_PTX)
  berth_ptx(${program}.ptx ${program}.cl ARCH 50 ISA 60 DEFINES REAL=double WIDTH=1)
  berth_embed(berth-splitting brt_conic_ptx ${program}.ptx GZIP)
endif()

set_property(SOURCE operations.c PROPERTY COMPILE_OPTIONS -fno-math-errno -fno-trapping-math)

berth_library(berth-conic berth-splitting)
target_link_libraries(berth-conic PRIVATE berth-base PUBLIC berth-sparse)
target_link_libraries(berth-conic-static PUBLIC berth-sparse-static)
