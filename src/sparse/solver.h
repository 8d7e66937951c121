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

/* Held only while the factor may have to be made again: in double, or on another device. */
typedef struct {
    double *values; /* one block, which the other two arrays lie in */
    double *diagonal;
    bool diagonal_is_newer;
    double *b;   /* of a solve in place, which a failing device may half overwrite */
    int columns; /* how many of each member's right-hand sides that has room for */
} brt_copies;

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
    brt_engine *engine;    /* NULL if a move found no memory for a new plan */

    bool has_values;
    bool has_factor;
    brt_factor_result *results; /* for each member */
    int first_failed;           /* a member, or -1 */

    brt_copies copies;

    char *dump_folder; /* BERTH_DUMP */
    double *dumped;    /* the last matrices written, in the pattern's order */

    int steps;
    double backward_error;
};

/* Gives the caller, whose error may be NULL, a failure that could not be mended. */
static inline berth_status brt_pass_on(berth_error *error, const berth_error *cause) {
    return brt_fail(error, cause->status, "%s", cause->message);
}

/* Plans for the solver's place, and fails if that cannot hold the plan. */
berth_status brt_engine_plan(const berth_solver *solver, berth_precision precision,
                             const brt_elimination *elimination, brt_engine **engine,
                             berth_error *error);
berth_status brt_engine_reserve(brt_engine *engine, berth_error *error);
void brt_engine_free(brt_engine *engine);

/* Checks a caller's array of doubles. One in a device's memory ties the solver to that device. */
berth_status brt_accept_array(berth_solver *solver, const double *array, int64_t count,
                              const char *name, berth_error *error);

void brt_find_first_failed(berth_solver *solver);

/* Why a member of a factored batch has no factor, or BERTH_OK. */
berth_status brt_member_status(const berth_solver *solver, int member, berth_error *error);

/* Puts "member M: " before the message of a batch, and yields `status`. */
berth_status brt_name_member(const berth_solver *solver, int member, berth_status status,
                             berth_error *error);

berth_status brt_keep_values(berth_solver *solver, const double *values, berth_error *error);
berth_status brt_keep_diagonal(berth_solver *solver, const double *diagonal, berth_error *error);
void brt_drop_copies(berth_solver *solver);

/* Plans another engine with the same ordering. */
berth_status brt_replan(const berth_solver *solver, berth_precision precision, brt_engine **engine,
                        berth_error *error);

/* Replaces a single-precision factor by one in double, and says whether it could. */
bool brt_widen(berth_solver *solver, const char *reason);

/* If `cause` is the failure of a GPU that Berth chose, moves to the next device that works and
 * factors there any values that the solver held. Otherwise it yields the status in `cause`. */
berth_status brt_move_on(berth_solver *solver, berth_error *cause);

/* Writes the matrices that new values or a new diagonal give. A failure is only logged. */
void brt_dump(berth_solver *solver, const double *array, bool is_diagonal);

#endif
