/* Where a solver runs, and why. */
#ifndef BERTH_SPARSE_PLACEMENT_PLACEMENT_H
#define BERTH_SPARSE_PLACEMENT_PLACEMENT_H

#include "sparse/backend.h"
#include "sparse/order/order.h"

typedef struct {
    brt_gpu *gpu;         /* NULL for the CPU */
    const char *spelling; /* as --device takes it */
    char why[640];
    bool is_automatic;    /* the choice is Berth's, which may therefore change it */
    int64_t budget_bytes; /* of a GPU that Berth chose */
    bool shares_host_memory;
} brt_place;

/* Opens the device that the options, BERTH_DEVICE, a stream or a device array name. If none does,
 * the place is automatic, and the CPU until brt_order_for_place has decided. */
berth_status brt_place_as_asked(const berth_matrix *matrix, const berth_options *options,
                                brt_place *place, berth_error *error);

/* Orders for the place's device, and chooses that too if the place is automatic. It fills in the
 * request's speeds. */
berth_status brt_order_for_place(const brt_problem *problem, bool refines,
                                 brt_order_request *request, brt_place *place,
                                 brt_elimination *elimination, berth_ordering *used,
                                 berth_error *error);

/* Fails if a plan needs more than a GPU that Berth chose can give. */
berth_status brt_check_budget(const brt_place *place, const brt_needs *needs, berth_error *error);

/* Whether `status` is a failure of a GPU that Berth chose, which the CPU need not share. */
bool brt_should_leave(const brt_place *place, berth_status status);
void brt_move_to_cpu(brt_place *place, const char *cause);

void brt_place_free(brt_place *place);

#endif
