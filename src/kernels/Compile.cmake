# Compiling kernel source to PTX, which NVIDIA's driver runs with no toolkit.

find_program(BERTH_CLANG NAMES clang-19 clang-20 clang-21 clang-18 clang-17 clang-16 clang-15 clang)
if(BERTH_CLANG)
  set(BERTH_HAVE_PTX ON)
  execute_process(COMMAND ${BERTH_CLANG} -dumpversion OUTPUT_VARIABLE BERTH_CLANG_VERSION
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
else()
  set(BERTH_HAVE_PTX OFF)
  message(STATUS "No clang, so no PTX: NVIDIA cards will run through OpenCL")
endif()

# berth_ptx(OUTPUT SOURCE ARCH n ISA n [DEFINES ...] [DEPENDS ...]), such as ARCH 50 ISA 60.
# The tests compile each of BERTH_PROGRAMS for the other vendors.
function(berth_ptx output source)
  cmake_parse_arguments(PARSE_ARGV 2 ptx "" "ARCH;ISA" "DEFINES;DEPENDS")
  list(TRANSFORM ptx_DEFINES PREPEND -D)
  list(JOIN ptx_DEFINES " " defines)
  set_property(GLOBAL APPEND PROPERTY BERTH_PROGRAMS "${source} ${defines}")
  set_property(GLOBAL APPEND PROPERTY BERTH_PTX_TIERS sm_${ptx_ARCH})
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${BERTH_CLANG} -x cuda --cuda-device-only -nocudainc -nocudalib
            --cuda-path=/nonexistent --cuda-gpu-arch=sm_${ptx_ARCH}
            -Xclang -target-feature -Xclang +ptx${ptx_ISA} -O3 -Wall -Wextra
            -I${PROJECT_SOURCE_DIR}/src ${ptx_DEFINES} -S ${source} -o ${output}
    DEPENDS ${source} ${ptx_DEPENDS}
    VERBATIM)
endfunction()
