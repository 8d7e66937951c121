#include "sparse/factor/cpu/kernels.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

berth_status brt_cpu_choose_kernels(brt_cpu_kernels *kernels, berth_error *error) {
    const struct {
        const char *name;
        bool runs;
        brt_cpu_kernels kernels;
    } choices[] = {
#ifdef __x86_64__
        /* A solve waits for memory, and gains nothing from wider vectors. */
        {"avx512",
         __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl"),
         {brt_factor_avx512, brt_forward_avx2, brt_backward_avx2, brt_invert_avx512}},
        {"avx2",
         __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"),
         {brt_factor_avx2, brt_forward_avx2, brt_backward_avx2, brt_invert_avx2}},
#endif
        {"portable",
         true,
         {brt_factor_portable, brt_forward_portable, brt_backward_portable, brt_invert_portable}},
    };
    const char *wanted = getenv("BERTH_CPU_KERNELS");
    for (size_t i = 0; i < BRT_LENGTH(choices); i++) {
        if (choices[i].runs && (!wanted || !*wanted || strcmp(wanted, choices[i].name) == 0)) {
            *kernels = choices[i].kernels;
            return BERTH_OK;
        }
    }
    return brt_fail(error, BERTH_BAD_OPTION,
                    "BERTH_CPU_KERNELS is \"%s\"; unset it, or name one of avx512, avx2 and "
                    "portable that this processor runs",
                    wanted);
}
