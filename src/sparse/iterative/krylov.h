/* Krylov methods on any operator whose vectors are in a machine's memory. */
#ifndef BERTH_SPARSE_ITERATIVE_KRYLOV_H
#define BERTH_SPARSE_ITERATIVE_KRYLOV_H

#include "sparse/iterative/vectors.h"
#include "sparse/progress.h"

typedef enum { BRT_CG, BRT_MINRES, BRT_GMRES } brt_krylov_kind;

/* It must not move once it is planned. */
typedef struct {
    brt_machine *machine;
    brt_krylov_kind kind;
    int32_t n;
    int restart;
    double *vectors; /* the first is the residual */
    double *coefficients;
    double *numbers; /* the host's: GMRES's triangle, rotations and right-hand side */
} brt_krylov;

/* `from` is apart from `to`. A failure goes into the machine's `failure`. */
typedef void brt_linear_map(void *context, brt_vector from, brt_vector to);

typedef struct {
    brt_linear_map *multiply;
    brt_linear_map *precondition; /* for GMRES, it may change from call to call */
    void *context;
    double target; /* the residual's 2-norm that is enough */
    int limit;     /* of iterations */
    brt_progress progress;
} brt_krylov_problem;

typedef enum {
    BRT_GOING_ON,
    BRT_CONVERGED,
    BRT_REACHED_LIMIT,
    BRT_STAGNATED,
    BRT_OVERFLOWED,
    BRT_INDEFINITE_MATRIX,
    BRT_INDEFINITE_PRECONDITIONER
} brt_krylov_end;

typedef struct {
    brt_krylov_end end;
    int iterations;
    double residual; /* the 2-norm of b - A x, computed afresh */
} brt_krylov_result;

/* Declares the work space. Only GMRES uses `restart`. */
void brt_krylov_plan(brt_machine *machine, brt_krylov_kind kind, int32_t n, int restart,
                     brt_krylov *krylov);
void brt_krylov_free(brt_krylov *krylov);

/* Improves x, which holds a first guess. The caller asks the machine for its status. */
brt_krylov_result brt_krylov_solve(const brt_krylov *krylov, const brt_krylov_problem *problem,
                                   brt_vector b, brt_vector x);

/* What krylov.c shares with the methods. A cycle starts from a residual of norm 1 in the first
 * vector, and adds `scale` times its solution to x. */
typedef struct {
    const brt_krylov *krylov;
    const brt_krylov_problem *problem;
    brt_vector x;
    double first_residual;
    double scale;
    brt_krylov_result result;
} brt_cycle;

static inline brt_vector brt_krylov_vector(const brt_krylov *krylov, int64_t index) {
    return (brt_vector){krylov->vectors, index * krylov->n};
}

/* Counts an iteration that left `residual` of the cycle's own, and says whether to go on. */
bool brt_count_iteration(brt_cycle *cycle, double residual);

void brt_cg_cycle(brt_cycle *cycle);
void brt_minres_cycle(brt_cycle *cycle);
void brt_gmres_cycle(brt_cycle *cycle);

#endif
