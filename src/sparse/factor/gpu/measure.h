#ifndef BERTH_SPARSE_GPU_MEASURE_H
#define BERTH_SPARSE_GPU_MEASURE_H

#include "device/gpu.h"

typedef struct {
    double flops_per_ms; /* in double precision, without tensor cores */
    double bytes_per_ms;
    double launch_ms; /* of each in a recorded sequence of short ones */
    bool chains;      /* a solve's steps share launches */
} brt_gpu_rates;

/* It borrows 256 MiB, or 16 MiB of a CPU device, for a fraction of a second. */
berth_status brt_gpu_measure(brt_gpu *gpu, brt_gpu_rates *rates, berth_error *error);

#endif
