/* The operations of kernels/conic on the solver's device, and the arrays that they work on. */
#include "conic/solver.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <math.h>

#define LOCAL
#define BARRIER() ((void)0)
#define GLOBAL_BARRIER() ((void)0)
#include "kernels/conic/team.h"

#include "kernels/conic/splitting.h"
#include "kernels/conic/triples.h"

#include "kernels/conic/anderson.h"
#include "kernels/conic/cones.h"
#include "kernels/conic/residuals.h"
#include "kernels/conic/semidefinite.h"

extern const char brt_conic_source[];
extern const brt_cuda_image brt_conic_images[];

/* Parts depend on the items alone, so no sum depends on the number of threads. */
enum { LEAST_SPAN = 4 * THREADS, MOST_PARTS = 2048 };

/* An odd number of these lies between vectors, so that their items fall in different cache sets. */
enum { STRIDE_STEP = 16 };

/* Vectors that an iteration reads or writes, with its share of the acceleration. */
#define PASSES 25.0

/* A first guess, which the throttles replace by what they measure. */
#define MS_PER_ITEM 3e-6

_Static_assert((int)CONIC_OPERATION_COUNT <= BRT_EXTENSION_KERNELS &&
                   (int)CONIC_ARRAY_COUNT <= BRT_EXTENSION_ARRAYS,
               "an extension has too little room");

conic_numbers brt_over_items(const berth_conic *solver, int first, int end) {
    conic_numbers with = solver->shape;
    with.first = first;
    with.end = end;
    with.span =
        (int)brt_max(LEAST_SPAN, brt_round_up(brt_divide_up(end - first, MOST_PARTS), THREADS));
    with.parts = (int)brt_divide_up(end - first, with.span);
    return with;
}

conic_numbers brt_over_blocks(const berth_conic *solver, int first, int end) {
    conic_numbers with = brt_over_items(solver, first, end);
    with.span = 1;
    with.parts = end - first;
    return with;
}

#define KERNEL_NAME(name, threads, doubles) "brt_" #name,

void brt_plan_extension(berth_conic *solver) {
    static const char *const names[] = {CONIC_OPERATIONS(KERNEL_NAME) NULL};
    static const brt_gpu_code code = {brt_conic_source, names, "-DREAL=double -DWIDTH=1",
                                      brt_conic_images};
    conic_numbers *shape = &solver->shape;
    shape->stride = (brt_divide_up(shape->size + 1, STRIDE_STEP) | 1) * STRIDE_STEP;
    const int *starts = solver->cones.starts;
    const int64_t lookback = shape->lookback;
    const int64_t parts = brt_min(brt_divide_up(shape->size + 1, LEAST_SPAN), MOST_PARTS);
    const int64_t counts[CONIC_ARRAY_COUNT] = {
        [ARRAY_state] = 1,
        [ARRAY_vectors] = VECTOR_COUNT * shape->stride,
        [ARRAY_parts] = brt_max(parts * brt_max(RESIDUAL_TOTALS, 3 * (lookback + 1)),
                                starts[BRT_BLOCK_RUNS] - starts[BRT_SECOND_ORDER_CHUNKS]),
        [ARRAY_blocks] = starts[BRT_BLOCK_RUNS],
        [ARRAY_bounds] = 2 * (int64_t)(shape->box_end - shape->linear_end),
        [ARRAY_history] = lookback ? (HISTORY_COLUMNS + 2 * lookback) * shape->stride : 0,
        [ARRAY_products] = (2 * lookback + FURTHER_ROWS) * (lookback + 1)};
    brt_extension *e = &solver->extension;
    *e = (brt_extension){.code = &code, .array_count = CONIC_ARRAY_COUNT, .passes = PASSES};
#define ARRAY_BYTES(type, name) \
    e->array_bytes[ARRAY_##name] = brt_max(counts[ARRAY_##name], 1) * (int64_t)sizeof(type);
    CONIC_ARRAYS(ARRAY_BYTES)
}

typedef struct {
    conic_arrays on;
    conic_numbers with;
} host_call;

/* The copy tells the compiler that no store changes the arguments. */
#define HOST_FUNCTION(name, threads, doubles)                                                  \
    __attribute__((flatten)) static void run_##name(void *context, int64_t first, int64_t end, \
                                                    int thread) {                              \
        (void)thread;                                                                          \
        const host_call call = *(host_call *)context;                                          \
        double shares[doubles];                                                                \
        for (int64_t task = first; task < end; task++) {                                       \
            name(&call.on, &call.with, (conic_team){(int)task, 0, 1, shares});                 \
        }                                                                                      \
    }

CONIC_OPERATIONS(HOST_FUNCTION)

/* In items of a vector, for choosing whether threads would repay their start. */
static int64_t work_of(const berth_conic *solver, brt_conic_operation operation,
                       const conic_numbers *with, int tasks) {
    const int64_t items = with->end - with->first;
    switch (operation) {
    case CONIC_join_totals:
    case CONIC_collect_products:
        return 0;
    case CONIC_project_small:
        return 16 * items;
    case CONIC_project_psd:
        return 256 * (int64_t)solver->cones.blocks[with->first].rows * items / 8;
    case CONIC_correlate:
    case CONIC_extrapolate:
        return items * (1 + with->lookback / 2);
    default:
        return with->span == 1 ? (int64_t)SEGMENT * tasks : items;
    }
}

#define TEAM_SIZE(name, threads, doubles) threads,
#define FUNCTION_NAME(name, threads, doubles) run_##name,
#define HOST_ARRAY(type, name) solver->extension.arrays[ARRAY_##name],

void brt_conic_run_tasks(berth_conic *solver, brt_conic_operation operation, conic_numbers with,
                         int tasks) {
    static const int team_sizes[] = {CONIC_OPERATIONS(TEAM_SIZE)};
    static brt_loop_body *const functions[] = {CONIC_OPERATIONS(FUNCTION_NAME)};
    if (tasks == 0) {
        return;
    }
    if (solver->extension.is_on_gpu) {
        berth_private_launch(solver->linear, operation, tasks, team_sizes[operation], &with,
                             sizeof with);
        return;
    }
    brt_throttle *throttle = &solver->throttles[operation];
    if (!throttle->threads) {
        *throttle = brt_throttle_of(solver->extension.threads, MS_PER_ITEM);
    }
    berth_private_share_out(throttle, tasks, work_of(solver, operation, &with, tasks),
                            functions[operation], &(host_call){{CONIC_ARRAYS(HOST_ARRAY)}, with});
}

void brt_conic_reduce(berth_conic *solver, brt_conic_operation operation, conic_numbers with,
                      int target, int count, int sums) {
    brt_conic_run(solver, operation, with);
    with.target = target;
    brt_conic_run_tasks(solver, CONIC_join_totals, brt_in_mode(with, sums), count);
}

static berth_status copy_items(berth_conic *solver, bool to_host, int vector, int first, int count,
                               double *host, berth_error *error) {
    const int64_t bytes = sizeof *host;
    return berth_private_copy(solver->linear, to_host, ARRAY_vectors,
                              (vector * solver->shape.stride + first) * bytes, host, count * bytes,
                              error);
}

berth_status brt_put_items(berth_conic *solver, int vector, int first, int count,
                           const double *host, berth_error *error) {
    return copy_items(solver, false, vector, first, count, (double *)host, error);
}

berth_status brt_get_items(berth_conic *solver, int vector, int first, int count, double *host,
                           berth_error *error) {
    return copy_items(solver, true, vector, first, count, host, error);
}

berth_status brt_get_state(berth_conic *solver, conic_state *state, berth_error *error) {
    return berth_private_copy(solver->linear, true, ARRAY_state, 0, state, sizeof *state, error);
}

double brt_first_metric(const berth_conic *solver, int item) {
    return metric_of(&solver->shape, item, solver->settings.rho_x, solver->settings.scale);
}
