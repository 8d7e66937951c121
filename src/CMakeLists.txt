find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

# berth_sources(VARIABLE FOLDER...) lists the sources under the folders, but for other systems' own.
function(berth_sources variable)
  list(TRANSFORM ARGN APPEND /*.c)
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ${ARGN})
  if(WIN32)
    list(FILTER sources EXCLUDE REGEX "(^|/)linux/")
  else()
    list(FILTER sources EXCLUDE REGEX "(^|/)windows/")
  endif()
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

function(berth_objects name)
  berth_sources(sources ${ARGN})
  add_library(${name} OBJECT ${sources})
endfunction()

configure_file(exports.map.in ${PROJECT_BINARY_DIR}/exports.map @ONLY)

# berth_library(NAME OBJECTS...) makes libNAME.so as NAME and libNAME.a as NAME-static.
function(berth_library name)
  add_library(${name} SHARED)
  add_library(${name}-static STATIC)
  set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
  set_target_properties(${name}-static PROPERTIES OUTPUT_NAME ${name})
  target_link_options(${name} PRIVATE -Wl,--no-undefined
                      -Wl,--version-script=${PROJECT_BINARY_DIR}/exports.map)
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${PROJECT_BINARY_DIR}/exports.map)
  target_link_libraries(${name} PRIVATE ${ARGN})
  target_link_libraries(${name}-static PUBLIC ${ARGN})
  string(REPLACE berth- "" alias ${name})
  foreach(kind "" -static)
    target_include_directories(${name}${kind} INTERFACE ${PROJECT_SOURCE_DIR}/include)
    add_library(berth::${alias}${kind} ALIAS ${name}${kind})
  endforeach()
endfunction()

# The helpers hold no state, so each shared library takes a hidden copy.
berth_sources(base_sources base os)
list(FILTER base_sources EXCLUDE REGEX "/(settings|pool|cancel)\\.c$")
add_library(berth-base OBJECT ${base_sources})
target_link_libraries(berth-base PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)

berth_objects(berth-core observe assess discovery fit)
target_sources(berth-core PRIVATE os/settings.c)
target_link_libraries(berth-core PUBLIC PkgConfig::JANSSON ZLIB::ZLIB)
set_property(SOURCE observe/launch.c
             PROPERTY COMPILE_DEFINITIONS BRT_INSTALLED_PROGRAMS="${CMAKE_INSTALL_FULL_BINDIR}")
berth_library(berth berth-core berth-base)

include(kernels/Compile.cmake)
add_subdirectory(probe)
add_dependencies(berth berth-probe)
if(NOT BERTH_SOLVER)
  return()
endif()

add_subdirectory(sparse)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(berth-command ${cli_sources})
set_target_properties(berth-command PROPERTIES OUTPUT_NAME berth)
target_link_libraries(berth-command PRIVATE berth-sparse-static)
add_dependencies(berth-command berth-probe)

if(BERTH_MPI)
  add_subdirectory(mpi)
endif()
