#ifdef __x86_64__
#define LANES 4
#define TILE_VECTORS 2

#include "sparse/factor/cpu/kernels/invert.h"
#include "sparse/factor/cpu/kernels/pair.h"
#include "sparse/factor/cpu/kernels/solve.h"

void brt_factor_avx2(brt_factor_job *job, int32_t task) {
    (job->partner ? factor_pair_task : factor_task)(job, task);
}

void brt_invert_avx2(const brt_inverse_job *job, int32_t task) {
    invert_task(job, task);
}

void brt_forward_avx2(const brt_solve_job *job, int32_t task) {
    forward_task(job, task);
}

void brt_backward_avx2(const brt_solve_job *job, int32_t task) {
    backward_task(job, task);
}
#endif
