#include "sparse/factor/cpu/kernels.h"

#include "base/memory.h"
#include "kernels/square_root.h"

#include <stdlib.h>
#include <string.h>

static void output(const brt_cpu_plan *plan, bool is_hermitian, const void *slots, int64_t first,
                   int64_t end, void *x) {
    const scalar *solved = slots;
    for (int64_t i = first; i < end; i++) {
        ((wide_scalar *)x)[i] = to_wide(conjugate_if(is_hermitian, solved[plan->column_of[i]]));
    }
}

static void output_half(const brt_cpu_plan *plan, const void *pivots, void *slots, int64_t first,
                        int64_t end, void *x) {
    for (int64_t i = first; i < end; i++) {
        const int32_t j = plan->column_of[i];
        ((wide_scalar *)x)[i] =
            to_wide(((scalar *)slots)[j]) / square_root(real_part(((const scalar *)pivots)[j]));
    }
}

/* The backward half divides by the whole pivot. */
static void input_half(const brt_cpu_plan *plan, const void *pivots, void *slots, int64_t first,
                       int64_t end, void *b) {
    for (int64_t j = first; j < end; j++) {
        ((scalar *)slots)[j] = from_wide(((wide_scalar *)b)[plan->order[j]] *
                                         square_root(real_part(((const scalar *)pivots)[j])));
    }
}

berth_status BRT_TYPED(brt_cpu_choose_kernels)(brt_cpu_kernels *kernels, berth_error *error) {
    const struct {
        const char *name;
        bool runs;
        brt_factor_kernel *factor;
        brt_solve_kernel *forward;
        brt_solve_kernel *backward;
        brt_inverse_kernel *invert;
    } choices[] = {
#ifdef __x86_64__
        {"avx512", __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl"),
         BRT_TYPED(brt_factor_avx512), BRT_TYPED(brt_forward_avx2), BRT_TYPED(brt_backward_avx2),
         BRT_TYPED(brt_invert_avx512)},
        {"avx2", __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"),
         BRT_TYPED(brt_factor_avx2), BRT_TYPED(brt_forward_avx2), BRT_TYPED(brt_backward_avx2),
         BRT_TYPED(brt_invert_avx2)},
#endif
        {"portable", true, BRT_TYPED(brt_factor_portable), BRT_TYPED(brt_forward_portable),
         BRT_TYPED(brt_backward_portable), BRT_TYPED(brt_invert_portable)},
    };
    const char *wanted = getenv("BERTH_CPU_KERNELS");
    for (size_t i = 0; i < BRT_LENGTH(choices); i++) {
        if (choices[i].runs && (!wanted || !*wanted || strcmp(wanted, choices[i].name) == 0)) {
            *kernels = (brt_cpu_kernels){choices[i].factor,
                                         choices[i].forward,
                                         choices[i].backward,
                                         choices[i].invert,
                                         BRT_TYPED(brt_test_pivots),
                                         output,
                                         output_half,
                                         input_half};
            return BERTH_OK;
        }
    }
    return brt_fail(error, BERTH_BAD_OPTION,
                    "BERTH_CPU_KERNELS is \"%s\"; unset it, or name one of avx512, avx2 and "
                    "portable that this processor runs",
                    wanted);
}
