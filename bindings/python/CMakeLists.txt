# pip builds this through pyproject.toml. It is also laid out in build/package, for the tests.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
set(package ${PROJECT_BINARY_DIR}/package/berth)

add_library(berth-python MODULE core.c fields.c)
set_target_properties(berth-python PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
                                              LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(berth-python PRIVATE berth-sparse-static Python::Module)
target_link_options(berth-python PRIVATE -Wl,--exclude-libs,ALL)
add_dependencies(berth-python berth-command)

if(SKBUILD)
  install(TARGETS berth-python berth-command berth-probe DESTINATION berth)
else()
  file(MAKE_DIRECTORY ${package})
  file(GLOB modules CONFIGURE_DEPENDS berth/*.py*)
  foreach(source ${modules} ${PROJECT_BINARY_DIR}/berth ${PROJECT_BINARY_DIR}/berth-probe)
    get_filename_component(name ${source} NAME)
    file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
