/* Stands where the GPU back end links in, in a tree that lacks it. */
#include "sparse/backend.h"

static berth_status refuse(const brt_problem *problem, const brt_elimination *elimination,
                           void **self, brt_needs *needs, berth_error *error) {
    (void)problem, (void)elimination, (void)self, (void)needs;
    return brt_fail(error, BERTH_NO_DEVICE, "this build has no GPU back end");
}

const brt_backend brt_gpu_backend = {.plan = refuse};

brt_speeds brt_gpu_speeds(void) {
    return brt_cpu_speeds();
}
