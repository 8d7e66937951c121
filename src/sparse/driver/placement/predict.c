#include "sparse/driver/placement/predict.h"

#include "sparse/factor/factor.h"

#include <math.h>

/* What brt_gpu_measure finds on the card that brt_gpu_speeds describes. */
#define MODEL_FLOPS_PER_MS 30e9
#define MODEL_BYTES_PER_MS 2.7e9
#define MODEL_LAUNCH_MS 2.1e-3

/* A factorisation launches three kernels for each strip of 64 columns on the tree's longest path.
 * A solve that is not chained launches one each way. */
#define FACTOR_LAUNCHES 20
#define FACTOR_LAUNCHES_PER_HEIGHT (3.0 / 64)
#define SOLVE_LAUNCHES 10
#define SOLVE_LAUNCHES_PER_HEIGHT (2.0 / 64)

/* From pinned memory, which a solve reads twice and a factorisation moves about four times. */
#define STREAMED_BYTES_PER_MS 20e6

/* The threads that brt_cpu_speeds describes. Arithmetic gains more from further ones than work
 * that waits on memory does: each speeds up by a power of their number. */
#define MODEL_THREADS 2.0
#define ARITHMETIC_SCALING 0.8
#define MEMORY_SCALING 0.55

/* A refined solve also forms a residual, and often solves again. On a GPU much of a solve's time
 * is fixed. */
#define CPU_REFINEMENT_COST 2.0
#define GPU_REFINEMENT_COST 1.5

/* Of a pass over a vector, on the model's threads. */
#define CPU_BYTES_PER_MS 20e6

#define DISSECTION_MS_PER_VALUE 8e-4

static double phase_ms(brt_rates rates, const brt_symbolic *shape, double arithmetic,
                       double memory) {
    rates.per_flop *= arithmetic;
    rates.per_entry *= memory;
    rates.per_unknown *= memory;
    return brt_predict_ms(&rates, shape);
}

/* `arithmetic` and `memory` say how much longer than in the model each kind of work takes. */
static double job_ms(const brt_workload *job, const brt_symbolic *shape, brt_speeds speeds,
                     double refinement, double arithmetic, double memory) {
    double solves = job->solves * (job->refines ? refinement : 1);
    arithmetic *= job->batch * (job->is_complex ? 4 : 1);
    memory *= job->batch * (job->is_complex ? 2 : 1);
    return job->factorisations * phase_ms(speeds.factor, shape, arithmetic, memory) +
           solves * phase_ms(speeds.solve, shape, arithmetic, memory);
}

static double beside_ms(const brt_workload *job, bool on_gpu) {
    const brt_phase_ms ms = job->beside[on_gpu];
    return (job->factorisations * ms.factor + job->solves * ms.solve) * (on_gpu ? 1 : job->batch);
}

static double passed_bytes(const brt_workload *job, const brt_symbolic *shape) {
    return job->solves * job->passes * shape->n * sizeof(double);
}

double brt_cpu_job_ms(const brt_workload *job, const brt_symbolic *shape) {
    const brt_speeds speeds = brt_cpu_speeds();
    double work_ns = 1e6 * MODEL_THREADS * job->batch * brt_predict_ms(&speeds.solve, shape);
    double useful = fmax(MODEL_THREADS, work_ns / BRT_SOLVE_NS_PER_THREAD);
    double share = MODEL_THREADS / fmin(job->threads, useful);
    return job_ms(job, shape, speeds, CPU_REFINEMENT_COST, pow(share, ARITHMETIC_SCALING),
                  pow(share, MEMORY_SCALING)) +
           beside_ms(job, false) +
           passed_bytes(job, shape) / CPU_BYTES_PER_MS * pow(share, MEMORY_SCALING);
}

static brt_speeds with_latencies(const brt_gpu_rates *rates) {
    const double slower_ms = fmax(rates->launch_ms - MODEL_LAUNCH_MS, 0);
    brt_speeds speeds = brt_gpu_speeds();
    speeds.factor.fixed += FACTOR_LAUNCHES * slower_ms;
    speeds.factor.per_height += FACTOR_LAUNCHES_PER_HEIGHT * slower_ms;
    speeds.solve.fixed += SOLVE_LAUNCHES * slower_ms;
    speeds.solve.per_height += rates->chains ? 0 : SOLVE_LAUNCHES_PER_HEIGHT * rates->launch_ms;
    return speeds;
}

double brt_gpu_job_ms(const brt_workload *job, const brt_symbolic *shape,
                      const brt_gpu_record *gpu) {
    double copied = job->factorisations * (double)job->values +
                    (job->passes > 0 ? 0 : job->solves * 2 * shape->n);
    return BRT_GPU_START_MS +
           copied * job->batch * (job->is_complex ? 2 : 1) * sizeof(double) /
               BRT_COPIED_BYTES_PER_MS +
           beside_ms(job, true) + passed_bytes(job, shape) / gpu->rates.bytes_per_ms +
           job_ms(job, shape, with_latencies(&gpu->rates), GPU_REFINEMENT_COST,
                  MODEL_FLOPS_PER_MS / gpu->rates.flops_per_ms,
                  MODEL_BYTES_PER_MS / gpu->rates.bytes_per_ms);
}

double brt_streaming_ms(const brt_workload *job, double bytes) {
    double solves = job->solves * (job->refines ? GPU_REFINEMENT_COST : 1);
    return (4 * job->factorisations + 2 * solves) * bytes / STREAMED_BYTES_PER_MS;
}

double brt_dissection_ms(const brt_workload *job) {
    return DISSECTION_MS_PER_VALUE * (double)job->values / pow(job->threads, ARITHMETIC_SCALING);
}
