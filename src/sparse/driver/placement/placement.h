/* Where a solver runs, and why. */
#ifndef BERTH_SPARSE_PLACEMENT_PLACEMENT_H
#define BERTH_SPARSE_PLACEMENT_PLACEMENT_H

#include "sparse/analysis/order/order.h"
#include "sparse/driver/placement/opening.h"
#include "sparse/driver/placement/predict.h"
#include "sparse/factor/factor.h"

typedef struct {
    brt_gpu *gpu; /* NULL for the CPU and for MPI */
    bool is_mpi;
    const char *spelling; /* as --device takes it */
    char why[640];
    int64_t memory_limit; /* the option */
    int threads;

    /* Only during the first analysis: a GPU that is still starting, and if it is named, how. */
    brt_opening *opening;
    brt_gpu_request named;

    bool is_automatic; /* the choice is Berth's, which may therefore change it */
    int untried_count;
    brt_candidate untried[BRT_MOST_CANDIDATES]; /* others that beat the CPU, the fastest last */
} brt_place;

/* Opens the device that the options, BERTH_DEVICE, a stream or a device array name. If none does,
 * the place is automatic, and the CPU until an ordering, passes or an earlier factor decide. */
berth_status brt_place_as_asked(const berth_matrix *matrix, const berth_options *options,
                                brt_place *place, berth_error *error);

/* Where the caller's arrays are on the host, a named GPU may start beside the analysis. `gpu` is
 * then NULL until this call or the next. */
berth_status brt_await_gpu(brt_place *place, berth_error *error);

/* Orders for the place's device. With `chooses` it first chooses that, if the place is automatic.
 * It fills in the request's speeds and counts. */
berth_status brt_order_for_place(const brt_pattern *pattern, brt_workload job, bool chooses,
                                 brt_order_request *request, brt_place *place,
                                 brt_symbolic *elimination, berth_ordering *used,
                                 berth_error *error);

/* The work of a method without a complete factor. */
typedef struct {
    berth_method method;
    double solves; /* or 0 */
    const brt_csr *rows;
    int32_t levels;
    int64_t bytes;
} brt_passes;

void brt_place_for_passes(const brt_passes *passes, brt_place *place);

/* Joins an earlier factor's queue where it can, so that vectors pass between the two without
 * leaving the device. A place `is_tied` to its own by the caller's stream or arrays. */
berth_status brt_follow(const brt_place *leader, bool is_tied, brt_place *place,
                        berth_error *error);

/* Whether the solver is on a GPU that Berth chose, and so must keep what a move would need. */
static inline bool brt_may_move(const brt_place *place) {
    return place->gpu && place->is_automatic;
}

/* Whether `status` is a failure of a GPU that Berth chose, which other devices need not share. */
bool brt_should_leave(const brt_place *place, berth_status status);

/* Closes the GPU, takes the next device, and reports the move. */
void brt_leave_device(brt_place *place, const char *cause);

/* Whether work on both is queued in one order on one device. */
bool brt_same_queue(const brt_gpu *a, const brt_gpu *b);

/* Starts the GPU that a choice is likely to take. The chooser abandons it if none is taken. */
void brt_expect_gpu(brt_place *place, const brt_candidate *gpu, int64_t rows);

/* The two steps of a choice, which both add to `why`. `gpu_ms` is infinite for a GPU that has too
 * little memory. */
typedef double brt_gpu_time(const void *context, const brt_candidate *gpu);
bool brt_may_repay_gpu(brt_place *place, double cpu_ms, double least_ms);
void brt_take_fastest(brt_place *place, const brt_survey *survey, double cpu_ms,
                      brt_gpu_time *gpu_ms, const void *context);

void brt_explain(brt_place *place, const char *format, ...) BRT_PRINTF(2);

void brt_place_free(brt_place *place);

#endif
