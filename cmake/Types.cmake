# The scalar types, as src/kernels/scalar.h takes them.
set(BERTH_TYPE_float64 REAL=double)
set(BERTH_TYPE_float32 REAL=float)
set(BERTH_TYPE_complex128 REAL=double COMPLEX=1)
set(BERTH_TYPE_complex64 REAL=float COMPLEX=1)

# berth_compile_for_types(TARGET SOURCE TYPE...) compiles SOURCE again for each further type. By
# itself it gives float64. GCC would remark that it once passed complex floats otherwise.
function(berth_compile_for_types target source)
  get_property(options SOURCE ${source} PROPERTY COMPILE_OPTIONS)
  get_property(defines SOURCE ${source} PROPERTY COMPILE_DEFINITIONS)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/src ${source})
  foreach(type ${ARGN})
    set(copy ${CMAKE_CURRENT_BINARY_DIR}/${type}/${name})
    file(CONFIGURE OUTPUT ${copy} CONTENT "#include \"${name}\"\n")
    set_property(SOURCE ${copy} PROPERTY COMPILE_OPTIONS ${options} -Wno-psabi)
    set_property(SOURCE ${copy} PROPERTY COMPILE_DEFINITIONS ${defines} ${BERTH_TYPE_${type}}
                                         SCALAR_NAME=${type})
    target_sources(${target} PRIVATE ${copy})
  endforeach()
endfunction()
