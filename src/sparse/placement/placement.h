/* Where a solver runs, and why. */
#ifndef BERTH_SPARSE_PLACEMENT_PLACEMENT_H
#define BERTH_SPARSE_PLACEMENT_PLACEMENT_H

#include "sparse/analysis/order/order.h"
#include "sparse/backend.h"
#include "sparse/placement/survey.h"

typedef struct {
    brt_gpu *gpu; /* NULL for the CPU and for MPI */
    bool is_mpi;
    const char *spelling; /* as --device takes it */
    char why[640];
    int64_t memory_limit; /* the option */
    int threads;

    bool is_automatic;    /* the choice is Berth's, which may therefore change it */
    brt_candidate chosen; /* the GPU that Berth chose */
    int untried_count;
    brt_candidate untried[BRT_MOST_CANDIDATES]; /* others that beat the CPU, the fastest last */
} brt_place;

/* Opens the device that the options, BERTH_DEVICE, a stream or a device array name. If none does,
 * the place is automatic, and the CPU until brt_order_for_place has decided. */
berth_status brt_place_as_asked(const berth_matrix *matrix, const berth_options *options, bool vets,
                                brt_place *place, berth_error *error);

/* Orders for the place's device, and chooses that too if the place is automatic. It fills in the
 * request's speeds. */
berth_status brt_order_for_place(const brt_problem *problem, bool refines,
                                 brt_order_request *request, brt_place *place,
                                 brt_elimination *elimination, berth_ordering *used,
                                 berth_error *error);

/* Whether the solver is on a GPU that Berth chose, and so must keep what a move would need. */
static inline bool brt_may_move(const brt_place *place) {
    return place->gpu && place->is_automatic;
}

/* Whether `status` is a failure of a GPU that Berth chose, which other devices need not share. */
bool brt_should_leave(const brt_place *place, berth_status status);

/* Opens the fastest untried GPU that will open; with none, the place is the CPU. */
void brt_take_next_device(brt_place *place);

/* Closes the GPU, takes the next device, and reports the move. */
void brt_leave_device(brt_place *place, const char *cause);

void brt_explain(brt_place *place, const char *format, ...) BRT_PRINTF(2);

void brt_place_free(brt_place *place);

#endif
