# Each program is a few kernel files joined into one text, which OpenCL compiles as it is.
set(kernels ${PROJECT_SOURCE_DIR}/src/kernels)
set(factor_parts dialect.h scalar.h sum_groups.h layout.h pivot.h pivot_record.h cache.h values.cl
                 product.cl tiles.cl schur.cl)
set(gauss_jordan_parts dialect.h scalar.h sum_groups.h layout.h pivot.h quick_inverse.h cache.h
                       prefetch.h gauss_jordan.cl)
set(pivoting_parts dialect.h scalar.h sum_groups.h layout.h pivot.h pivot_record.h threshold.h
                   quick_inverse.h prefetch.h held_square.cl rook_symmetric.cl
                   rook_unsymmetric.cl rook.cl growth.cl)
set(solve_parts dialect.h square_root.h scalar.h sum_groups.h layout.h chained.h cache.h rows.cl
                sums.cl vectors.cl solve_inputs.cl solve_small.cl solve_tiles.cl solve.cl)
set(measure_parts dialect.h scalar.h sum_groups.h layout.h measure.cl)
set(invert_parts dialect.h scalar.h sum_groups.h layout.h invert_layout.h product.cl invert.cl)
foreach(program factor gauss_jordan pivoting solve measure invert)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${program}.cl)
  list(TRANSFORM ${program}_parts PREPEND ${kernels}/)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -E cat ${${program}_parts} > ${source}
    DEPENDS ${${program}_parts})
  berth_embed(berth-solver brt_${program}_source ${source})
endforeach()

# Cubins are for what a first solve in double precision loads. The rest would add megabytes.
function(solver_images program width tiers)
  foreach(type ${ARGN})
    set(cubins)
    if(type STREQUAL float64 AND width LESS_EQUAL 2 AND NOT program STREQUAL invert)
      set(cubins CUBINS)
    endif()
    berth_cuda_images(berth-solver brt_${program}_${width}_${type}
                      ${CMAKE_CURRENT_BINARY_DIR}/${program}.cl ${cubins} TIERS ${tiers}
                      DEFINES ${BERTH_TYPE_${type}} WIDTH=${width})
  endforeach()
endfunction()

set(types float64 float32 complex128 complex64)
foreach(program factor invert)
  solver_images(${program} 1 "90;80;50" float64 complex128)
  solver_images(${program} 1 "90;50" float32 complex64)
endforeach()
foreach(width 1 2)
  solver_images(gauss_jordan ${width} "90;50" ${types})
  solver_images(pivoting ${width} "90;50" ${types})
endforeach()
solver_images(solve 1 "90;50" ${types})
solver_images(solve 16 "80;50" float64)
solver_images(solve 16 50 float32)
solver_images(solve 8 50 complex128 complex64)
solver_images(measure 1 50 float64)
