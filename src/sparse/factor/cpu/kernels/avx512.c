#ifdef __x86_64__
#define LANES 8
#define TILE_VECTORS 4

#include "sparse/factor/cpu/kernels/invert.h"
#include "sparse/factor/cpu/kernels/pair.h"

void brt_factor_avx512(brt_factor_job *job, int32_t task) {
    (job->partner ? factor_pair_task : factor_task)(job, task);
}

void brt_invert_avx512(const brt_inverse_job *job, int32_t task) {
    invert_task(job, task);
}
#endif
