#include "sparse/factor/gpu/measure.h"

#include "base/numbers.h"
#include "os/clock.h"
#include "sparse/factor/gpu/programs.h"

#define LEAST_MS 5.0

enum { SHORT_LAUNCHES = 64 };

/* Repeats a sequence of `count` launches until the clock can tell, and gives the time of one. The
 * first round warms the device up. */
static berth_status time_launch(brt_gpu *gpu, const brt_launch *launch, int count, double *ms,
                                berth_error *error) {
    brt_sequence sequence = {0};
    for (int i = 0; i < count; i++) {
        brt_sequence_append(&sequence, launch);
    }
    berth_status status = brt_sequence_record(gpu, &sequence, error);
    double elapsed = 0;
    for (int repeats = 1; !status && (repeats <= 2 || elapsed < LEAST_MS); repeats *= 2) {
        double start = brt_now_ms();
        for (int i = 0; i < repeats && !status; i++) {
            status = brt_sequence_run(gpu, &sequence, error);
        }
        status = status ? status : brt_gpu_wait(gpu, error);
        elapsed = brt_now_ms() - start;
        *ms = elapsed / repeats / count;
    }
    brt_sequence_free(gpu, &sequence);
    return status;
}

berth_status brt_gpu_measure(brt_gpu *gpu, brt_gpu_rates *rates, berth_error *error) {
    const brt_gpu_traits *traits = brt_gpu_traits_of(gpu);
    const int64_t bytes =
        brt_min((traits->is_cpu ? 16 : 256) * BRT_MIB, traits->largest_array_bytes);
    brt_measure_kernels kernels;
    void *array = NULL;
    berth_status status = brt_load_measure_kernels(gpu, &kernels, error);
    status = status ? status : brt_gpu_allocate(gpu, bytes, &array, error);
    if (status) {
        return status;
    }
    const int64_t groups = brt_min(8 * (int64_t)traits->compute_units, bytes / THREADS / 8);
    const measure_step rounds = {.count = 2048, .factor = 0.5};
    brt_launch launch = BRT_LAUNCH(kernels.multiply, groups, THREADS, rounds, array);
    double ms = 1;
    status = time_launch(gpu, &launch, 1, &ms, error);
    rates->flops_per_ms = 2.0 * MEASURED_CHAINS * THREADS * (double)(groups * rounds.count) / ms;

    const measure_step half = {.count = bytes / 2 / (int64_t)sizeof(double)};
    launch = BRT_LAUNCH(kernels.copy, half.count / THREADS / MEASURED_CHAINS, THREADS, half, array);
    status = status ? status : time_launch(gpu, &launch, 1, &ms, error);
    rates->bytes_per_ms = (double)bytes / ms;

    launch.groups[0] = 1;
    status = status ? status : time_launch(gpu, &launch, SHORT_LAUNCHES, &rates->launch_ms, error);
    rates->chains = traits->can_wait_across_groups;
    brt_gpu_release(gpu, array);
    return status;
}
