#ifdef __x86_64__
#define VECTOR_BYTES 32
#define TILE_VECTORS 2

#include "sparse/factor/cpu/kernels/invert.h"
#include "sparse/factor/cpu/kernels/schur.h"

void BRT_TYPED(brt_factor_avx2)(brt_factor_job *job, int32_t task) {
    factor_any_task(job, task);
}

void BRT_TYPED(brt_invert_avx2)(const brt_inverse_job *job, int32_t task) {
    invert_task(job, task);
}
#endif
