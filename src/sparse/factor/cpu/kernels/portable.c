/* Every x86-64 and aarch64 processor has 128-bit vectors; aarch64 has twice as many registers. */
#define VECTOR_BYTES 16
#ifdef __aarch64__
#define TILE_VECTORS 4
#else
#define TILE_VECTORS 2
#endif

#include "sparse/factor/cpu/kernels/invert.h"
#include "sparse/factor/cpu/kernels/schur.h"
#include "sparse/factor/cpu/kernels/solve.h"

void BRT_TYPED(brt_factor_portable)(brt_factor_job *job, int32_t task) {
    factor_any_task(job, task);
}

void BRT_TYPED(brt_invert_portable)(const brt_inverse_job *job, int32_t task) {
    invert_task(job, task);
}

void BRT_TYPED(brt_forward_portable)(const brt_solve_job *job, int32_t task) {
    forward_task(job, task);
}

void BRT_TYPED(brt_backward_portable)(const brt_solve_job *job, int32_t task) {
    backward_task(job, task);
}
