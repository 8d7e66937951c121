/* The null space of an augmented matrix whose factor has null pivots. It lies in the lower rows. */
#ifndef BERTH_SPARSE_SOLVE_NULL_SPACE_H
#define BERTH_SPARSE_SOLVE_NULL_SPACE_H

#include "base/progress.h"
#include "sparse/solve/inverse.h"

/* It must not move once it is planned. */
typedef struct {
    int64_t dimension;
    int capacity; /* of the basis */
    int count;    /* of its orthonormal vectors so far; a new factor sets it to 0 */
    double *basis;
    brt_staging staging;
    brt_number *products; /* the host's */
    double *vectors;
} brt_null_space;

/* Declares the memory, on the matrix's device and on the host. */
void brt_plan_null_space(const brt_spmat *a, int capacity, brt_arena *on_device, brt_arena *on_host,
                         brt_null_space *space);

/* Whether T takes a random null vector of the factor to at most `tolerance` of its norm, in M's
 * variables. Here and below, a failure goes into the queue. */
bool brt_confirm_null_space(const brt_spmat *a, const brt_inverse *inverse,
                            const brt_check_work *work, double tolerance);

typedef struct {
    double kept;  /* the share of the vector's norm that is left */
    double doubt; /* a bound on the share of the rest that still lies in the null space */
    int iterations;
} brt_projection;

/* Takes a vector's part in the null space from its lower rows. A right-hand side then also loses
 * what little of it no solution could meet. */
brt_projection brt_project_out(brt_null_space *space, const brt_spmat *a, brt_operator inverse,
                               const brt_progress *progress, brt_dense vector,
                               bool is_right_hand_side);

#endif
