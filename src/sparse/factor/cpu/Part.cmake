set(cpu_kernels ${CMAKE_CURRENT_LIST_DIR}/kernels)
set_property(SOURCE ${cpu_kernels}/portable.c ${cpu_kernels}/avx2.c ${cpu_kernels}/avx512.c
             PROPERTY COMPILE_OPTIONS -ffp-contract=fast -fno-tree-vectorize)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_property(SOURCE ${cpu_kernels}/avx2.c APPEND PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
  set_property(SOURCE ${cpu_kernels}/avx512.c APPEND PROPERTY COMPILE_OPTIONS
               -mavx512f -mavx512vl -mfma)
endif()
if(CMAKE_C_FLAGS MATCHES -fsanitize)
  set_property(SOURCE ${cpu_kernels}/portable.c ${cpu_kernels}/avx2.c ${cpu_kernels}/avx512.c
               PROPERTY COMPILE_DEFINITIONS BRT_SANITIZED)
endif()
