/* The solver object, as the files of the life cycle share it. */
#ifndef BERTH_SPARSE_SOLVER_H
#define BERTH_SPARSE_SOLVER_H

#include "sparse/backend.h"
#include "sparse/placement/placement.h"

/* The most for one solve, unless the options say otherwise. */
enum { BRT_REFINEMENT_STEPS = 40 };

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

struct berth_solver {
    brt_pattern pattern;
    int index_bits;
    int8_t *signs;
    brt_problem problem; /* as the options ask; the engine's may differ in precision and device */
    bool refuse_tiny_pivots;
    int most_steps;

    brt_place place;
    berth_ordering ordering;
    brt_elimination shape; /* its order and its totals, without the tree */
    brt_engine *engine;

    bool has_values;
    bool has_factor;
    brt_factor_result *results; /* for each member */
    int first_failed;           /* a member, or -1 */

    /* What a single-precision factor was made from, in case it must be made again in double. */
    double *kept_values;
    double *kept_diagonal;
    bool diagonal_is_newer;

    int steps;
    double backward_error;
};

/* `problem.gpu` selects the back end. */
berth_status brt_engine_plan(const brt_problem *problem, const brt_elimination *elimination,
                             brt_engine **engine, berth_error *error);
berth_status brt_engine_reserve(brt_engine *engine, berth_error *error);
void brt_engine_free(brt_engine *engine);

/* Why a member of a factored batch has no factor, or BERTH_OK. */
berth_status brt_member_status(const berth_solver *solver, int member, berth_error *error);

/* Puts "member M: " before the message of a batch, and yields `status`. */
berth_status brt_name_member(const berth_solver *solver, int member, berth_status status,
                             berth_error *error);

/* Replaces a single-precision factor by one in double, and says whether it could. */
bool brt_widen(berth_solver *solver, const char *reason);

#endif
