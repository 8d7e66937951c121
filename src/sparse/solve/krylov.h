/* Krylov methods, on vectors in a queue's memory. */
#ifndef BERTH_SPARSE_SOLVE_KRYLOV_H
#define BERTH_SPARSE_SOLVE_KRYLOV_H

#include "sparse/solve/refine.h"

typedef enum { BRT_CG, BRT_MINRES, BRT_GMRES } brt_krylov_kind;

/* It must not move once it is planned. */
typedef struct {
    brt_queue *queue;
    brt_krylov_kind kind;
    int32_t n;
    int restart;
    double *vectors; /* the first is the residual */
    brt_staging staging;
    brt_number *numbers; /* the host's: GMRES's triangle, rotations and right-hand side */
} brt_krylov;

/* Declares the work space, on the queue's device and on the host. Only GMRES uses `restart`. */
void brt_krylov_plan(brt_queue *queue, brt_arena *on_device, brt_arena *on_host,
                     brt_krylov_kind kind, int32_t n, int restart, brt_krylov *krylov);

typedef enum {
    BRT_GOING_ON,
    BRT_CONVERGED,
    BRT_REACHED_LIMIT,
    BRT_STAGNATED,
    BRT_DROWNED, /* x is so large that rounding hides its residual */
    BRT_OVERFLOWED,
    BRT_INDEFINITE_MATRIX,
    BRT_INDEFINITE_PRECONDITIONER
} brt_krylov_end;

typedef struct {
    brt_op op;
    brt_operator preconditioner; /* for GMRES, it may change from call to call */
    double tolerance;
    int limit; /* of iterations */
    brt_progress progress;
} brt_krylov_problem;

typedef struct {
    brt_krylov_end end;
    int iterations;
    double residual; /* ‖b - A x‖₂ / ‖b‖₂, computed afresh */
    brt_measure measure;
} brt_krylov_result;

/* Improves x, which holds a first guess. Here and below, a failure goes into the queue. */
brt_krylov_result brt_krylov_solve(const brt_krylov *krylov, const brt_spmat *a,
                                   const brt_krylov_problem *problem, brt_dense b, brt_dense x);

/* Refines one answer with corrections from GMRES, which `inverse` preconditions. The refinement has
 * `sizes`. Returns the iterations. */
int brt_refine_by_gmres(const brt_krylov *krylov, const brt_refinement *work, brt_operator inverse);

/* The rest is what the methods share. A cycle adds to x its solution for the first vector. */
typedef struct {
    const brt_krylov *krylov;
    const brt_krylov_problem *problem;
    brt_operator matrix;
    brt_dense x;
    double scale;  /* the 2-norm of that vector, which the methods see divided by it */
    double target; /* the 2-norm that is enough */
    double first_scale;
    double floor; /* the share of the scale below which the method's estimate says nothing */
    brt_krylov_end end;
    int iterations;
} brt_cycle;

static inline brt_dense brt_krylov_vector(const brt_krylov *krylov, int64_t index) {
    return brt_block_at(krylov->vectors, index * krylov->n, krylov->n, 1, 1);
}

void brt_run_cycle(brt_cycle *cycle);

/* Counts an iteration that left `residual` of the scale, and says whether to go on. */
bool brt_count_iteration(brt_cycle *cycle, double residual);

void brt_cg_cycle(brt_cycle *cycle);
void brt_minres_cycle(brt_cycle *cycle);
void brt_gmres_cycle(brt_cycle *cycle);

#endif
