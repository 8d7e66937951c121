/* Choosing a device by predicted time. The prediction needs an ordering and the best ordering
 * depends on the device, so the first is made for the likelier winner. */
#include "base/numbers.h"
#include "sparse/placement/placement.h"
#include "sparse/placement/predict.h"

#include <math.h>
#include <string.h>

/* Below this, a GPU could not win by enough to repay looking for one. */
#define SMALL_JOB_MS (1.25 * BRT_GPU_START_MS)

/* What is expected of a caller who gives no hint. One who names a GPU has much to do. */
#define USUAL_FACTORISATIONS 2
#define USUAL_SOLVES 20
#define GPU_HABIT 50

typedef struct {
    const brt_problem *problem;
    brt_order_request *request;
    brt_job job;
    int64_t memory_limit;
    bool has_surveyed;
    brt_survey survey;
} chooser;

typedef struct {
    brt_candidate *candidate; /* NULL if none will do */
    double ms;
} offer;

static double entry_bytes(const brt_problem *problem) {
    return (double)(problem->precision == BERTH_SINGLE ? sizeof(float) : sizeof(double)) *
           problem->batch;
}

static brt_speeds gpu_speeds(const brt_problem *problem, int64_t memory_limit) {
    brt_speeds speeds = brt_gpu_speeds();
    if (memory_limit > 0) {
        speeds.room = fmin(speeds.room, (double)memory_limit / entry_bytes(problem));
    }
    return speeds;
}

/* Infinite if the factor cannot be held. */
static double gpu_ms(const chooser *c, const brt_candidate *gpu, const brt_elimination *shape) {
    double bytes = entry_bytes(c->problem) * (double)shape->entries;
    if (gpu->available_bytes <= 0 ||
        (gpu->shares_host_memory && bytes > (double)gpu->available_bytes)) {
        return INFINITY;
    }
    int64_t room = brt_min(gpu->available_bytes, c->memory_limit ? c->memory_limit : INT64_MAX);
    return brt_gpu_job_ms(&c->job, shape, &gpu->record) +
           brt_streaming_ms(&c->job, fmax(bytes - (double)room, 0));
}

static offer best_offer(chooser *c, const brt_elimination *shape) {
    if (!c->has_surveyed) {
        brt_survey_gpus(&c->survey);
        c->has_surveyed = true;
    }
    offer best = {NULL, INFINITY};
    for (int i = 0; i < c->survey.count; i++) {
        brt_candidate *gpu = &c->survey.candidates[i];
        double ms = gpu_ms(c, gpu, shape);
        if (ms < best.ms) {
            best = (offer){gpu, ms};
        }
    }
    return best;
}

/* Whether a GPU wins even if the factor has no fill. */
static bool gpu_is_likelier(chooser *c) {
    const brt_pattern *pattern = c->problem->pattern;
    brt_elimination unfilled = {.n = pattern->n, .entries = pattern->entries};
    double cpu_ms = brt_cpu_job_ms(&c->job, &unfilled);
    return cpu_ms > SMALL_JOB_MS && best_offer(c, &unfilled).ms < cpu_ms;
}

/* A dissection's tree is a few separators high, and none is longer than the longest column. */
static bool dissection_may_pay(chooser *c, const brt_elimination *shape, double ms_to_beat) {
    int64_t longest = 0;
    for (int32_t column = 0; column < shape->n; column++) {
        longest = brt_max(longest, shape->counts[column]);
    }
    brt_elimination hoped = *shape;
    hoped.height = (int32_t)brt_min(shape->height, 2 * longest + 10 * (int64_t)log2(shape->n));
    return best_offer(c, &hoped).ms + brt_dissection_ms(&c->job) < ms_to_beat;
}

/* Orders again, for a GPU, and keeps the result if a GPU then beats `ms_to_beat`. */
static berth_status reorder(chooser *c, double ms_to_beat, brt_elimination *elimination,
                            berth_ordering *used, berth_error *error) {
    brt_elimination other;
    berth_ordering method;
    c->request->speeds = gpu_speeds(c->problem, c->memory_limit);
    c->request->method = BERTH_ORDER_DISSECTION;
    berth_status status = brt_order(c->problem->pattern, c->request, &other, &method, error);
    if (!status && best_offer(c, &other).ms < ms_to_beat) {
        brt_elimination_free(elimination);
        *elimination = other;
        *used = method;
    } else if (!status) {
        brt_elimination_free(&other);
    }
    return status;
}

static void explain_gpus(const chooser *c, const brt_elimination *shape, brt_place *place) {
    for (int i = 0; i < c->survey.count; i++) {
        const brt_candidate *gpu = &c->survey.candidates[i];
        brt_explain(place, ", %s:%d ", brt_gpu_api_name(gpu->record.api), gpu->record.index);
        double ms = gpu_ms(c, gpu, shape);
        if (isfinite(ms)) {
            brt_explain(place, "%.3g s with its start", ms / 1e3);
        } else {
            brt_explain(place, "has too little memory");
        }
    }
    if (c->survey.count == 0) {
        brt_explain(place, "; %s", c->survey.obstacle);
    }
}

/* Lines up the GPUs that beat the CPU, the fastest last. */
static void rank_gpus(chooser *c, const brt_elimination *shape, double cpu_ms, brt_place *place) {
    for (offer best; (best = best_offer(c, shape)).candidate && best.ms < cpu_ms;) {
        memmove(place->untried + 1, place->untried,
                (size_t)place->untried_count++ * sizeof *place->untried);
        place->untried[0] = *best.candidate;
        *best.candidate = c->survey.candidates[--c->survey.count];
    }
}

static berth_status choose(chooser *c, brt_place *place, brt_elimination *elimination,
                           berth_ordering *used, berth_error *error) {
    bool for_gpu = gpu_is_likelier(c);
    c->request->speeds = for_gpu ? gpu_speeds(c->problem, c->memory_limit) : brt_cpu_speeds();
    berth_status status = brt_order(c->problem->pattern, c->request, elimination, used, error);
    if (status) {
        return status;
    }
    double cpu_ms = elimination->n > 0 ? brt_cpu_job_ms(&c->job, elimination) : 0;
    brt_explain(place, "cpu %.3g s", cpu_ms / 1e3);
    if (cpu_ms <= SMALL_JOB_MS) {
        brt_explain(place, ", too short to repay starting a GPU");
        return BERTH_OK;
    }
    double best_ms = fmin(cpu_ms, best_offer(c, elimination).ms);
    if (!for_gpu && c->request->method == BERTH_ORDER_AUTO && *used != BERTH_ORDER_DISSECTION &&
        dissection_may_pay(c, elimination, best_ms) &&
        (status = reorder(c, best_ms, elimination, used, error))) {
        return status;
    }
    explain_gpus(c, elimination, place);
    rank_gpus(c, elimination, cpu_ms, place);
    brt_take_next_device(place);
    return BERTH_OK;
}

berth_status brt_order_for_place(const brt_problem *problem, bool refines,
                                 brt_order_request *request, brt_place *place,
                                 brt_elimination *elimination, berth_ordering *used,
                                 berth_error *error) {
    double habit = place->gpu ? GPU_HABIT : 1;
    double factorisations =
        request->factorisations > 0 ? request->factorisations : habit * USUAL_FACTORISATIONS;
    double solves = request->solves > 0 ? request->solves : habit * USUAL_SOLVES;
    request->factorisations = factorisations;
    request->solves = solves;
    if (!place->is_automatic) {
        request->speeds = place->gpu ? gpu_speeds(problem, place->memory_limit) : brt_cpu_speeds();
        return brt_order(problem->pattern, request, elimination, used, error);
    }
    chooser c = {.problem = problem,
                 .request = request,
                 .memory_limit = place->memory_limit,
                 .job = {.factorisations = factorisations,
                         .solves = solves,
                         .refines = refines,
                         .batch = problem->batch,
                         .threads = problem->threads,
                         .values = problem->pattern->given}};
    place->why[0] = '\0';
    brt_explain(place, "predicted for %g factorisation%s and %g solve%s: ", factorisations,
                factorisations == 1 ? "" : "s", solves, solves == 1 ? "" : "s");
    return choose(&c, place, elimination, used, error);
}
