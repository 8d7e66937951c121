# hip_stand_in(VERSION HEADERS) builds that release's libraries into the folder hip-VERSION.
function(hip_stand_in version headers)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(runtime amdhip64-${version})
  add_library(${runtime} SHARED ${here}/devices.c ${here}/faults.c ${here}/memory.c ${here}/queue.c
                                ${here}/graphs.c ${here}/waves.c)
  target_include_directories(${runtime} SYSTEM PUBLIC ${headers})
  if(version EQUAL 5)
    set(compiler ${runtime})
    set(option --gpu-architecture=)
  else()
    set(compiler hiprtc-${version})
    set(option --offload-arch=)
    add_library(${compiler} SHARED ${here}/faults.c)
    add_dependencies(${runtime} ${compiler})
  endif()
  target_sources(${compiler} PRIVATE ${here}/hiprtc.c)
  target_compile_definitions(${compiler} PRIVATE TARGET_OPTION="${option}" RELEASE=${version}
    COMPILE_COMMAND="'${here}/compile' '${CMAKE_CURRENT_BINARY_DIR}/modules' '${BERTH_CLANG}'")
  foreach(library ${runtime} ${compiler})
    string(REGEX REPLACE "-.*" "" name ${library})
    set_target_properties(${library} PROPERTIES
      OUTPUT_NAME ${name} SUFFIX .so.${version} C_VISIBILITY_PRESET default
      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/hip-${version})
    target_compile_definitions(${library} PUBLIC __HIP_PLATFORM_AMD__)
    target_link_options(${library} PRIVATE -Wl,-Bsymbolic-functions)
  endforeach()
endfunction()
