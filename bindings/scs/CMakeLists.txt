# libscsberth: the SCS in SCS_SOURCE_DIR with Berth as its linear-system solver.
option(SCS_DLONG "Give SCS 64-bit indices" OFF)
if(NOT EXISTS ${SCS_SOURCE_DIR}/include/linsys.h)
  message(FATAL_ERROR "SCS_SOURCE_DIR is ${SCS_SOURCE_DIR}, which has no include/linsys.h")
endif()
find_package(LAPACK)

# A tree between two releases keeps the older version, so its header says which interface it has.
file(READ ${SCS_SOURCE_DIR}/include/linsys.h linsys)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${SCS_SOURCE_DIR}/include/linsys.h)
if(NOT linsys MATCHES " scs_update_lin_sys_diag_r")
  message(FATAL_ERROR "The SCS in ${SCS_SOURCE_DIR} is too old: Berth needs 3.2.2 or later")
elseif(linsys MATCHES "void scs_update_lin_sys_diag_r")
  set(interface SCS_UPDATE_IS_VOID)
elseif(linsys MATCHES "max_refine_steps")
  set(interface SCS_SOLVE_REFINES)
endif()
set_source_files_properties(backend.c PROPERTIES COMPILE_DEFINITIONS "${interface}")

file(GLOB scs_sources ${SCS_SOURCE_DIR}/src/*.c ${SCS_SOURCE_DIR}/linsys/*.c)
set(scs_tests ${SCS_SOURCE_DIR}/test/run_tests.c)
set_source_files_properties(${scs_sources} ${scs_tests} PROPERTIES COMPILE_OPTIONS
                            "-w;-fno-math-errno")

add_library(scsberth SHARED backend.c ${scs_sources})
set_target_properties(scsberth PROPERTIES C_VISIBILITY_PRESET default)
berth_search_path(scsberth $ORIGIN)
target_include_directories(scsberth SYSTEM PUBLIC ${SCS_SOURCE_DIR}/include
                                                  ${SCS_SOURCE_DIR}/linsys)
target_compile_definitions(scsberth PUBLIC CTRLC=1 $<$<BOOL:${SCS_DLONG}>:DLONG=1>
                                           $<$<BOOL:${LAPACK_FOUND}>:USE_LAPACK>)
target_link_libraries(scsberth PRIVATE berth-sparse PUBLIC m $<TARGET_NAME_IF_EXISTS:LAPACK::LAPACK>)
install(TARGETS scsberth COMPONENT scs)

# SCS's own tests read their data from its folder: run them there.
add_executable(scs-tests EXCLUDE_FROM_ALL ${scs_tests})
target_include_directories(scs-tests PRIVATE ${SCS_SOURCE_DIR}/test)
target_link_libraries(scs-tests PRIVATE scsberth)
