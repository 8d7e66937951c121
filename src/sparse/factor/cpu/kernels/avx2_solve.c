#ifdef __x86_64__
/* A solve waits for memory, and gains nothing from more than four lanes. */
#define VECTOR_BYTES (SCALAR_BYTES < 8 ? 16 : 32)

#include "sparse/factor/cpu/kernels/solve.h"

void BRT_TYPED(brt_forward_avx2)(const brt_solve_job *job, int32_t task) {
    forward_task(job, task);
}

void BRT_TYPED(brt_backward_avx2)(const brt_solve_job *job, int32_t task) {
    backward_task(job, task);
}
#endif
