# Each program is a few kernel files joined into one text, which OpenCL compiles as it is.
set(kernels ${PROJECT_SOURCE_DIR}/src/kernels)
set(factor_parts dialect.h scalar.h sum_groups.h layout.h pivot.h pivot_record.h values.cl product.cl
                 tiles.cl schur.cl)
set(gauss_jordan_parts dialect.h scalar.h sum_groups.h layout.h pivot.h gauss_jordan.cl)
set(pivoting_parts dialect.h scalar.h sum_groups.h layout.h pivot.h pivot_record.h threshold.h
                   held_square.cl rook_symmetric.cl rook_unsymmetric.cl rook.cl growth.cl)
set(solve_parts dialect.h square_root.h scalar.h sum_groups.h layout.h chained.h rows.cl sums.cl vectors.cl solve.cl)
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

function(solver_ptx program width arch isa)
  foreach(type ${ARGN})
    set(name ${program}_${width}_${arch}_${type})
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.ptx)
    berth_ptx(${output} ${CMAKE_CURRENT_BINARY_DIR}/${program}.cl ARCH ${arch} ISA ${isa}
              DEFINES ${BERTH_TYPE_${type}} WIDTH=${width})
    berth_embed(berth-solver brt_${name} ${output} GZIP)
  endforeach()
endfunction()

if(BERTH_HAVE_PTX)
  set_property(SOURCE ${CMAKE_CURRENT_LIST_DIR}/programs.c PROPERTY COMPILE_DEFINITIONS BRT_HAVE_PTX)
  set(types float64 float32 complex128 complex64)
  # An older clang does not know sm_90, and those cards then run the code for sm_80.
  foreach(program factor invert)
    foreach(type float64 complex128)
      if(BERTH_CLANG_VERSION VERSION_GREATER_EQUAL 16)
        solver_ptx(${program} 1 90 78 ${type})
      else()
        berth_embed(berth-solver brt_${program}_1_90_${type}
                    ${CMAKE_CURRENT_BINARY_DIR}/${program}_1_80_${type}.ptx GZIP)
      endif()
    endforeach()
    solver_ptx(${program} 1 80 70 float64 complex128)
    solver_ptx(${program} 1 50 60 ${types})
  endforeach()
  foreach(width 1 2)
    solver_ptx(gauss_jordan ${width} 50 60 ${types})
    solver_ptx(pivoting ${width} 50 60 ${types})
  endforeach()
  solver_ptx(solve 1 50 60 ${types})
  solver_ptx(solve 16 80 70 float64)
  solver_ptx(solve 16 50 60 float64 float32)
  solver_ptx(solve 8 50 60 complex128 complex64)
  solver_ptx(measure 1 50 60 float64)
endif()
