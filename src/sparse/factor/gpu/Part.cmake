# Each program is a few kernel files joined into one text, which OpenCL compiles as it is.
set(kernels ${PROJECT_SOURCE_DIR}/src/kernels)
set(factor_parts dialect.h real.h sum_groups.h layout.h pivot.h values.cl product.cl tiles.cl)
set(gauss_jordan_parts dialect.h real.h sum_groups.h layout.h pivot.h gauss_jordan.cl)
set(pivoting_parts dialect.h real.h sum_groups.h layout.h pivot.h pivot_record.h threshold.h rook.cl
                   growth.cl)
set(solve_parts dialect.h real.h sum_groups.h layout.h rows.cl sums.cl vectors.cl solve.cl)
set(measure_parts dialect.h real.h sum_groups.h layout.h measure.cl)
set(invert_parts dialect.h real.h sum_groups.h layout.h invert_layout.h product.cl invert.cl)
foreach(program factor gauss_jordan pivoting solve measure invert)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${program}.cl)
  list(TRANSFORM ${program}_parts PREPEND ${kernels}/)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -E cat ${${program}_parts} > ${source}
    DEPENDS ${${program}_parts})
  berth_embed(berth-solver brt_${program}_source ${source})
endforeach()

function(solver_ptx program real width arch isa)
  set(name ${program}_${real}_${width}_${arch})
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.ptx)
  berth_ptx(${output} ${CMAKE_CURRENT_BINARY_DIR}/${program}.cl ARCH ${arch} ISA ${isa}
            DEFINES REAL=${real} WIDTH=${width})
  berth_embed(berth-solver brt_${name} ${output})
endfunction()

if(BERTH_HAVE_PTX)
  set_property(SOURCE ${CMAKE_CURRENT_LIST_DIR}/programs.c PROPERTY COMPILE_DEFINITIONS BRT_HAVE_PTX)
  # An older clang does not know sm_90, and those cards then run the code for sm_80.
  foreach(program factor invert)
    if(BERTH_CLANG_VERSION VERSION_GREATER_EQUAL 16)
      solver_ptx(${program} double 1 90 78)
    else()
      berth_embed(berth-solver brt_${program}_double_1_90
                  ${CMAKE_CURRENT_BINARY_DIR}/${program}_double_1_80.ptx)
    endif()
    solver_ptx(${program} double 1 80 70)
  endforeach()
  solver_ptx(invert double 1 50 60)
  solver_ptx(solve double 16 80 70)
  solver_ptx(measure double 1 50 60)
  foreach(real double float)
    solver_ptx(factor ${real} 1 50 60)
    solver_ptx(gauss_jordan ${real} 1 50 60)
    solver_ptx(gauss_jordan ${real} 2 50 60)
    solver_ptx(pivoting ${real} 1 50 60)
    solver_ptx(pivoting ${real} 2 50 60)
    solver_ptx(solve ${real} 1 50 60)
    solver_ptx(solve ${real} 16 50 60)
  endforeach()
endif()
