/* Where these methods run when the caller leaves it open. A pass over the matrix is bound by
 * memory, except that on a GPU each level of a substitution also waits for the one before. */
#include "sparse/iterative/state.h"

#include "base/numbers.h"
#include "sparse/placement/budget.h"
#include "sparse/placement/predict.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CPU_MS_PER_ENTRY 2e-6
#define GPU_BYTES_PER_ENTRY 64.0
#define GPU_MS_PER_PASS 0.08
#define CHAINED_MS_PER_LEVEL 1e-3
#define LAUNCHED_MS_PER_LEVEL 5e-3
#define COPIED_BYTES_PER_MS 8e6
#define USUAL_SOLVES 20

typedef struct {
    double solves;
    double passes; /* of one solve */
    double entries;
    double levels;
    double n;
} job;

/* Iterations on a grid's matrix grow with its side, and each reads about as much as several
 * products do. */
static job job_of(const brt_iterative *self) {
    const berth_options *options = &self->solver->options;
    const brt_incomplete *incomplete = &self->incomplete;
    const double n = self->matrix.n;
    const bool iterates = brt_is_krylov(options->method);
    const double reads = options->method == BERTH_METHOD_GMRES ? 6 : iterates ? 3 : 1;
    return (job){.solves = options->expected_solves > 0 ? options->expected_solves : USUAL_SOLVES,
                 .passes = iterates ? pow(n, 0.4) : 1,
                 .entries = reads * self->matrix.entries,
                 .levels = (double)self->triangles[0].levels + incomplete->forward[0].levels +
                           incomplete->backward[0].levels,
                 .n = n};
}

static double gpu_ms(const job *j, const brt_gpu_record *gpu) {
    const double per_level = gpu->api == BRT_CUDA ? CHAINED_MS_PER_LEVEL : LAUNCHED_MS_PER_LEVEL;
    const double pass = GPU_MS_PER_PASS + j->levels * per_level +
                        j->entries * GPU_BYTES_PER_ENTRY / gpu->bytes_per_ms;
    return BRT_GPU_START_MS +
           j->solves * (j->passes * pass + 2 * j->n * sizeof(double) / COPIED_BYTES_PER_MS);
}

/* Lines up the GPUs that beat the CPU and have room, the fastest last. */
static void rank_gpus(const job *j, double cpu_ms, int64_t bytes, brt_place *place) {
    brt_survey survey;
    brt_survey_gpus(&survey);
    if (survey.count == 0) {
        brt_explain(place, "; %s", survey.obstacle);
    }
    for (int i = 0; i < survey.count; i++) {
        const brt_candidate *gpu = &survey.candidates[i];
        const double ms = gpu_ms(j, &gpu->record);
        const bool has_room = bytes <= gpu->available_bytes;
        brt_explain(place, ", GPU %d %.3g s with its start%s", i, ms / 1e3,
                    has_room ? "" : " but too little memory");
        if (has_room && ms < cpu_ms) {
            int at = place->untried_count++;
            for (; at > 0 && gpu_ms(j, &place->untried[at - 1].record) < ms; at--) {
                place->untried[at] = place->untried[at - 1];
            }
            place->untried[at] = *gpu;
        }
    }
}

berth_status brt_plan_where_it_works(brt_iterative *self, const berth_matrix *matrix,
                                     berth_error *error) {
    brt_place *place = &self->solver->place;
    for (;;) {
        berth_error cause;
        berth_status status = brt_iterative_plan(self, matrix, &cause);
        brt_needs needs = {0};
        *(place->gpu ? &needs.device_bytes : &needs.host_bytes) = brt_machine_bytes(&self->machine);
        status = status ? status : brt_check_budget(place, &needs, &cause);
        if (!brt_should_leave(place, status)) {
            return status ? brt_pass_on(error, &cause) : BERTH_OK;
        }
        brt_iterative_unplan(self);
        brt_leave_device(place, cause.message);
    }
}

static berth_status choose(brt_iterative *self, const berth_matrix *matrix, berth_error *error) {
    brt_place *place = &self->solver->place;
    const berth_status status = brt_plan_where_it_works(self, matrix, error);
    if (status) {
        return status;
    }
    const job j = job_of(self);
    const double cpu_ms = j.solves * j.passes * j.entries * CPU_MS_PER_ENTRY;
    place->why[0] = '\0';
    brt_explain(place, "predicted for %g solve%s: cpu %.3g s", j.solves, j.solves == 1 ? "" : "s",
                cpu_ms / 1e3);
    if (cpu_ms <= 2 * BRT_GPU_START_MS) {
        brt_explain(place, ", too short to repay starting a GPU");
        return BERTH_OK;
    }
    rank_gpus(&j, cpu_ms, brt_machine_bytes(&self->machine), place);
    brt_take_next_device(place);
    if (!place->gpu) {
        return BERTH_OK;
    }
    brt_iterative_unplan(self);
    return brt_plan_where_it_works(self, matrix, error);
}

static bool same_device(const brt_gpu *a, const brt_gpu *b) {
    return a && b && strcmp(brt_gpu_traits_of(a)->spelling, brt_gpu_traits_of(b)->spelling) == 0;
}

bool brt_same_queue(const brt_gpu *a, const brt_gpu *b) {
    return same_device(a, b) && brt_gpu_stream(a) == brt_gpu_stream(b);
}

/* On the factor's own queue, vectors pass between the two without leaving the device. */
static berth_status follow(const brt_gpu *leader, brt_place *place, berth_error *error) {
    const brt_gpu_traits *traits = brt_gpu_traits_of(leader);
    const brt_gpu_request request = {.api = traits->api,
                                     .index =
                                         (int)strtol(strchr(traits->spelling, ':') + 1, NULL, 10),
                                     .stream = brt_gpu_stream(leader),
                                     .host_threads = place->threads};
    brt_gpu *gpu = NULL;
    const berth_status status = brt_gpu_open(&request, &gpu, error);
    if (!status) {
        brt_place_free(place);
        place->gpu = gpu;
        place->spelling = brt_gpu_traits_of(gpu)->spelling;
    }
    return status;
}

berth_status brt_iterative_place(brt_iterative *self, const berth_matrix *matrix,
                                 berth_error *error) {
    const berth_options *options = &self->solver->options;
    brt_place *place = &self->solver->place;
    if (!options->factor) {
        return place->is_automatic ? choose(self, matrix, error)
                                   : brt_plan_where_it_works(self, matrix, error);
    }
    const brt_gpu *leader = options->factor->place.gpu;
    brt_gpu_api api;
    const bool is_tied = options->stream || brt_is_device_array(matrix->values, &api);
    const bool follows = place->is_automatic || (same_device(place->gpu, leader) && !is_tied);
    if (place->is_automatic) {
        place->why[0] = '\0';
        brt_explain(place, "the earlier factor is there");
        place->is_automatic = false;
    }
    const berth_status status = leader && follows ? follow(leader, place, error) : BERTH_OK;
    return status ? status : brt_plan_where_it_works(self, matrix, error);
}
