# Under Wine. The solver's own suites are built as they are, but only those that are asked for.
include(${PROJECT_SOURCE_DIR}/src/os/windows/System.cmake)
set(windows_folders conic|cpu|gpu|methods|order|solve|sparse|toolbox|trust|windows)
set(only_on_request EXCLUDE_FROM_ALL)

add_library(PkgConfig::LAPACKE INTERFACE IMPORTED)
file(GLOB lapacke_headers /usr/include/lapack*.h)
file(COPY ${lapacke_headers} DESTINATION ${CMAKE_CURRENT_BINARY_DIR}/lapacke)
target_include_directories(PkgConfig::LAPACKE INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/lapacke)
target_link_libraries(PkgConfig::LAPACKE INTERFACE ${BERTH_WINDOWS_PYTHON}/Library/bin/openblas.dll)
file(GLOB runtime ${BERTH_WINDOWS_PYTHON}/Library/bin/openblas.dll ${BERTH_WINDOWS_PYTHON}/vcruntime140.dll)
file(COPY ${runtime} DESTINATION ${CMAKE_CURRENT_BINARY_DIR})
include_directories(${CMAKE_CURRENT_LIST_DIR}/include)
add_compile_options("SHELL:-include ${CMAKE_CURRENT_LIST_DIR}/include/test_posix.h")
