# Compiling kernel source to PTX, which NVIDIA's driver runs with no toolkit, and from that to
# cubins, which spare the driver seconds of compiling at a GPU's first use.

find_program(BERTH_CLANG NAMES clang-19 clang-20 clang-21 clang-18 clang-17 clang-16 clang-15 clang)
find_program(BERTH_PTXAS ptxas PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
set(BERTH_CUDA_ARCHITECTURES 75 80 90 100 120 CACHE STRING "The cubins to build, if there is a ptxas")

set(BERTH_PTX_TIERS)
set(BERTH_CUBINS)
if(BERTH_CLANG)
  execute_process(COMMAND ${BERTH_CLANG} -dumpversion OUTPUT_VARIABLE BERTH_CLANG_VERSION
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(BERTH_PTX_TIERS 50 80)
  if(BERTH_CLANG_VERSION VERSION_GREATER_EQUAL 16)
    list(APPEND BERTH_PTX_TIERS 90)
  endif()
else()
  message(STATUS "No clang, so no PTX: NVIDIA cards will run through OpenCL")
endif()
if(BERTH_CLANG AND BERTH_PTXAS)
  execute_process(COMMAND ${BERTH_PTXAS} --help OUTPUT_VARIABLE ptxas_help)
  foreach(architecture ${BERTH_CUDA_ARCHITECTURES})
    if(ptxas_help MATCHES "'sm_${architecture}'")
      list(APPEND BERTH_CUBINS ${architecture})
    endif()
  endforeach()
  list(SORT BERTH_CUBINS COMPARE NATURAL)
endif()
set(BERTH_ISA_50 60)
set(BERTH_ISA_80 70)
set(BERTH_ISA_90 78)

# berth_cuda_images(TARGET SYMBOL SOURCE [CUBINS] TIERS 90 50 DEFINES ...) gives TARGET
#     extern const brt_cuda_image SYMBOL[];
# The highest tier is named first. The tests compile each of BERTH_PROGRAMS for the other vendors.
function(berth_cuda_images target symbol source)
  cmake_parse_arguments(PARSE_ARGV 3 given CUBINS "" "TIERS;DEFINES")
  list(TRANSFORM given_DEFINES PREPEND -D)
  list(JOIN given_DEFINES " " defines)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${symbol})
  # A relative path lets a launcher such as ccache serve other build folders.
  file(RELATIVE_PATH near_source ${CMAKE_CURRENT_BINARY_DIR} ${source})
  set(declarations)
  set(images)
  set(architectures)
  if(given_CUBINS)
    set(architectures ${BERTH_CUBINS})
    list(REVERSE architectures)
  endif()
  macro(add_image name file architecture)
    berth_embed(${target} ${symbol}_${name} ${file} GZIP)
    string(APPEND declarations "extern const char ${symbol}_${name}[];\n")
    string(APPEND images "{${tier}, ${architecture}, ${symbol}_${name}}, ")
  endmacro()
  foreach(tier ${given_TIERS})
    if(NOT tier IN_LIST BERTH_PTX_TIERS)
      continue()
    endif()
    set_property(GLOBAL APPEND PROPERTY BERTH_PROGRAMS "${source} ${defines}")
    set(ptx ${stem}_${tier}.ptx)
    add_custom_command(
      OUTPUT ${ptx}
      COMMAND $ENV{CMAKE_CUDA_COMPILER_LAUNCHER} ${BERTH_CLANG}
              -x cu --cuda-device-only -nocudainc -nocudalib
              --cuda-path=/nonexistent --cuda-gpu-arch=sm_${tier}
              -Xclang -target-feature -Xclang +ptx${BERTH_ISA_${tier}} -O3 -Wall -Wextra
              ${given_DEFINES} -S ${near_source} -o ${ptx}
      DEPENDS ${source}
      VERBATIM)
    foreach(architecture ${architectures})
      if(architecture GREATER_EQUAL tier)
        list(REMOVE_ITEM architectures ${architecture})
        set(cubin ${stem}_${architecture}.cubin)
        add_custom_command(
          OUTPUT ${cubin}
          COMMAND ${BERTH_PTXAS} --disable-warnings -arch=sm_${architecture} ${ptx} -o ${cubin}
          DEPENDS ${ptx}
          VERBATIM)
        add_image(cubin_${architecture} ${cubin} ${architecture})
      endif()
    endforeach()
    add_image(ptx_${tier} ${ptx} 0)
  endforeach()
  file(CONFIGURE OUTPUT ${stem}.c CONTENT
       "#include \"device/launch.h\"\n${declarations}const brt_cuda_image ${symbol}[] = {${images}{0}};\n")
  target_sources(${target} PRIVATE ${stem}.c)
endfunction()
