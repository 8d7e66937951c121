/* How long a job would take on each device, in milliseconds. */
#ifndef BERTH_SPARSE_PLACEMENT_PREDICT_H
#define BERTH_SPARSE_PLACEMENT_PREDICT_H

#include "sparse/analysis/symbolic/speeds.h"
#include "sparse/driver/placement/survey.h"

/* Loading the driver, making a context and loading the kernels. */
#define BRT_GPU_START_MS 250.0

/* Between a host array and the card. */
#define BRT_COPIED_BYTES_PER_MS 8e6

/* What is expected of a caller who gives no hint. */
#define BRT_USUAL_FACTORISATIONS 2
#define BRT_USUAL_SOLVES 20

typedef struct {
    double factorisations;
    double solves;
    bool refines;
    bool is_single;
    bool is_complex;
    int batch;
    int threads;
    int64_t values; /* that one member's factorisation sends to a GPU */
    double passes;  /* over a vector, between solves; unless it is 0, vectors stay on the device */
    brt_phase_ms beside[2]; /* work that the shape leaves out, on the CPU and on a GPU */
} brt_workload;

double brt_cpu_job_ms(const brt_workload *job, const brt_symbolic *shape);

/* With the GPU's start, and with values and vectors on the host. */
double brt_gpu_job_ms(const brt_workload *job, const brt_symbolic *shape,
                      const brt_gpu_record *gpu);

/* What it adds to keep `bytes` of the factor on the host. */
double brt_streaming_ms(const brt_workload *job, double bytes);

/* A guess at the time that nested dissection takes. */
double brt_dissection_ms(const brt_workload *job);

#endif
