foreach(name backend factor front scale solve)
  berth_compile_for_types(berth-solver ${CMAKE_CURRENT_LIST_DIR}/${name}.c complex128)
endforeach()
