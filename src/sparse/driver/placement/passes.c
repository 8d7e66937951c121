/* Choosing a device for the methods without a complete factor. A pass over the matrix is bound by
 * memory, except that on a GPU each level of a substitution also waits for the one before. */
#include "sparse/driver/placement/placement.h"

#include <math.h>

#define CPU_MS_PER_ENTRY 2e-6
#define GPU_BYTES_PER_ENTRY 64.0
#define GPU_MS_PER_PASS 0.08
#define CHAINED_MS_PER_LEVEL 1e-3
#define LAUNCHED_MS_PER_LEVEL 5e-3

typedef struct {
    const brt_passes *given;
    double solves;
    double passes; /* of one solve */
    double entries;
} workload;

static double gpu_ms(const void *context, const brt_candidate *gpu) {
    const workload *w = context;
    const brt_gpu_rates *rates = &gpu->record.rates;
    const double per_level =
        rates->chains ? CHAINED_MS_PER_LEVEL : fmax(LAUNCHED_MS_PER_LEVEL, rates->launch_ms);
    const double pass = GPU_MS_PER_PASS + w->given->levels * per_level +
                        w->entries * GPU_BYTES_PER_ENTRY / rates->bytes_per_ms;
    const double copies = 2.0 * w->given->rows->n * sizeof(double) / BRT_COPIED_BYTES_PER_MS;
    return w->given->bytes > gpu->available_bytes
               ? INFINITY
               : BRT_GPU_START_MS + w->solves * (w->passes * pass + copies);
}

/* Iterations on a grid's matrix grow with its side, and each reads about as much as several
 * products do. */
void brt_place_for_passes(const brt_passes *passes, brt_place *place) {
    const berth_method method = passes->method;
    const double reads = method == BERTH_METHOD_GMRES                                 ? 6
                         : method == BERTH_METHOD_CG || method == BERTH_METHOD_MINRES ? 3
                                                                                      : 1;
    const workload w = {passes, passes->solves > 0 ? passes->solves : BRT_USUAL_SOLVES,
                        reads > 1 ? pow(passes->rows->n, 0.4) : 1, reads * passes->rows->entries};
    const double cpu_ms = w.solves * w.passes * w.entries * CPU_MS_PER_ENTRY;
    place->why[0] = '\0';
    brt_explain(place, "predicted for %g solve%s: ", w.solves, w.solves == 1 ? "" : "s");
    if (brt_may_repay_gpu(place, cpu_ms, 2 * BRT_GPU_START_MS)) {
        brt_survey survey;
        brt_survey_gpus(&survey);
        brt_take_fastest(place, &survey, cpu_ms, gpu_ms, &w);
    }
}
