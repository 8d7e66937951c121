# What every source needs on Windows 10 and later. posix.h stands in for the calls that it lacks.
set(here ${CMAKE_CURRENT_LIST_DIR})
add_compile_definitions(BERTH_BUILDING _WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOMINMAX NOGDI
                        __USE_MINGW_ANSI_STDIO=1 _FILE_OFFSET_BITS=64)
add_compile_options("SHELL:-include ${here}/posix.h")
include_directories(${here}/include)
add_link_options(-static-libgcc LINKER:--stack,8388608)

# GCC spills wide vectors as if the stack were aligned for them, which on Windows it is not.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wa,-muse-unaligned-vector-move)
else()
  # mingw-w64's headers include one that clang has deprecated, and define one of its built-ins.
  add_compile_definitions(_CLANG_DISABLE_CRT_DEPRECATION_WARNINGS __INTRINSIC_DEFINED___cpuidex)
endif()
