/* A factor with static pivots on one device: its plan, its refined solves and its recovery. */
#ifndef BERTH_SPARSE_DIRECT_DIRECT_H
#define BERTH_SPARSE_DIRECT_DIRECT_H

#include "sparse/backend.h"
#include "sparse/solver.h"

/* A back end with its plan. An empty matrix has none. */
typedef struct {
    const brt_backend *backend;
    void *self;
    brt_problem problem;
    brt_needs needs;
    bool reserved;

    /* For each vector of one turn of a refined solve. */
    brt_norms *norms;
    brt_norms *trial_norms;
    bool *chosen;
    bool *worse;
} brt_engine;

/* Held only while the factor may have to be made again: in double, or on another device. */
typedef struct {
    double *values; /* one block, which the other two arrays lie in */
    double *diagonal;
    bool diagonal_is_newer;
    double *b;   /* of a solve in place, which a failing device may half overwrite */
    int columns; /* how many of each member's right-hand sides that has room for */
} brt_copies;

typedef struct brt_direct {
    brt_problem problem; /* as the options ask; the engine's may differ in precision and device */
    bool refuse_tiny_pivots;
    bool may_give_up; /* a solve ends, with success, at the first vectors whose refinement stalls */

    brt_place *place;
    berth_ordering ordering;
    brt_elimination shape; /* its order and its totals, without the tree */
    brt_engine *engine;    /* NULL if a move found no memory for a new plan */

    bool has_values;
    bool has_factor;
    brt_factor_result *results; /* for each member */
    int first_failed;           /* a member, or -1 */

    brt_copies copies;

    int64_t given_up_at; /* the first of those in the last solve, or -1 */
    int steps;
    double backward_error;
} brt_direct;

/* An unplanned factor as the solver's options ask for it. The pattern must outlive it. */
brt_direct brt_direct_for(berth_solver *solver, const brt_pattern *pattern);

/* Makes the options' ordering file, if there is one, their permutation. */
berth_status brt_read_ordering_file(berth_solver *solver, const brt_pattern *pattern,
                                    berth_error *error);

/* Orders as the options ask, or with `given` in that order. It may choose the device. */
berth_status brt_direct_order(brt_direct *direct, const berth_options *options,
                              const int32_t *given, berth_error *error);
berth_status brt_direct_plan(brt_direct *direct, berth_error *error);
void brt_direct_free(brt_direct *direct);

/* As the public calls, once their arguments are checked. */
berth_status brt_direct_factor(brt_direct *direct, const double *values, berth_error *error);
berth_status brt_direct_refactor_diagonal(brt_direct *direct, const double *diagonal,
                                          berth_error *error);
berth_status brt_direct_solve(brt_direct *direct, const berth_solve_options *options,
                              const double *b, double *x, int64_t count, berth_error *error);
berth_status brt_direct_inertia(const brt_direct *direct, int member, int64_t inertia[3],
                                berth_error *error);

/* Whether refinement converges from a random right-hand side, which shows that the factor has the
 * matrix's inertia. The batch is 1. */
berth_status brt_direct_check(brt_direct *direct, bool *passes, berth_error *error);

void brt_direct_describe(const brt_direct *direct, berth_statistics *statistics);

/* Plans for the solver's place, and fails if that cannot hold the plan. */
berth_status brt_engine_plan(const brt_direct *direct, berth_precision precision,
                             const brt_elimination *elimination, brt_engine **engine,
                             berth_error *error);
berth_status brt_engine_reserve(brt_engine *engine, berth_error *error);
void brt_engine_free(brt_engine *engine);

void brt_find_first_failed(brt_direct *direct);

/* Why a member of a factored batch has no factor, or BERTH_OK. */
berth_status brt_member_status(const brt_direct *direct, int member, berth_error *error);

berth_status brt_keep_values(brt_direct *direct, const double *values, berth_error *error);
berth_status brt_keep_diagonal(brt_direct *direct, const double *diagonal, berth_error *error);
void brt_drop_copies(brt_direct *direct);

/* Plans another engine with the same ordering. */
berth_status brt_replan(const brt_direct *direct, berth_precision precision, brt_engine **engine,
                        berth_error *error);

/* Replaces a single-precision factor by one in double, and says whether it could. */
bool brt_widen(brt_direct *direct, const char *reason);

/* If `cause` is the failure of a GPU that Berth chose, moves to the next device that works and
 * factors there any values that the solver held. Otherwise it yields the status in `cause`. */
berth_status brt_move_on(brt_direct *direct, berth_error *cause);

#endif
