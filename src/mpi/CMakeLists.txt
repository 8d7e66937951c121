find_package(MPI REQUIRED COMPONENTS C)
find_library(BERTH_MUMPS dmumps REQUIRED)
find_library(BERTH_COMPLEX_MUMPS zmumps REQUIRED)

# It shares the solver's private structs, so its file name carries the whole version.
add_library(berth-mpi MODULE backend.c)
berth_compile_for_types(berth-mpi ${CMAKE_CURRENT_SOURCE_DIR}/backend.c complex128)
set_target_properties(berth-mpi PROPERTIES SUFFIX .so.${PROJECT_VERSION})
target_link_libraries(berth-mpi PRIVATE berth-sparse-static ${BERTH_MUMPS} ${BERTH_COMPLEX_MUMPS}
                                        MPI::MPI_C)
target_link_options(berth-mpi PRIVATE -Wl,--exclude-libs,ALL -Wl,--as-needed)
add_dependencies(berth-command berth-mpi)
