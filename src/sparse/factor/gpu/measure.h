#ifndef BERTH_SPARSE_GPU_MEASURE_H
#define BERTH_SPARSE_GPU_MEASURE_H

#include "device/gpu.h"

/* The device's fp64 rate without tensor cores, and its bandwidth. It borrows 256 MiB, or 16 MiB of
 * a CPU device, for a fraction of a second. */
berth_status brt_gpu_measure(brt_gpu *gpu, double *flops_per_ms, double *bytes_per_ms,
                             berth_error *error);

#endif
