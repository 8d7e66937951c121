/* The solver object, and what the one life cycle asks of each method. */
#ifndef BERTH_SPARSE_SOLVER_H
#define BERTH_SPARSE_SOLVER_H

#include "sparse/dump.h"
#include "sparse/placement/placement.h"

/* The most for one solve, unless the options say otherwise. */
enum { BRT_REFINEMENT_STEPS = 40 };

/* The life cycle has checked the arguments, the arrays' places and lengths, and the order of the
 * calls. A call that a method lacks is NULL. */
typedef struct {
    /* Sets solver->state, which is destroyed after a failure too. The matrix's indices are on the
     * host and in range; its values are the caller's, or NULL. */
    berth_status (*analyse)(berth_solver *solver, const berth_matrix *matrix, berth_error *error);
    void (*destroy)(void *state);

    berth_status (*factor)(void *state, const double *values, berth_error *error);
    berth_status (*refactor_diagonal)(void *state, const double *diagonal, berth_error *error);

    /* The options' refinement_steps is never zero. The count may be. */
    berth_status (*solve)(void *state, const berth_solve_options *options, const double *b,
                          double *x, int64_t count, berth_error *error);
    berth_status (*inertia)(void *state, int member, int64_t inertia[3], berth_error *error);

    /* Adds to statistics that hold the device, the threads and the method. */
    void (*describe)(const void *state, berth_statistics *statistics);

    /* The pivot order, and the pattern that a saved copy of it is for. NULL if there is none yet.
     */
    const int32_t *(*order)(const void *state, const brt_pattern **pattern);

    bool takes_batches;
} brt_method;

extern const brt_method brt_ldl_method;
extern const brt_method brt_iterative_method; /* triangular, incomplete and Krylov */
extern const brt_method brt_lu_method;
extern const brt_method brt_least_squares_method;

struct berth_solver {
    /* With the method, the threads, the batch, the right-hand sides and the refinement steps
     * settled. The signs, the ordering's file and the permutation, now in 32 bits from 0, are the
     * solver's own copies. */
    berth_options options;
    const char *why_method;
    bool chose_method;  /* the caller left it to Berth */
    bool may_become_lu; /* that choice was LDLᵀ for a general matrix */
    brt_place place;

    int64_t rows;
    int64_t cols;
    int64_t given; /* values for one member */
    int base;
    int index_bits;

    const brt_method *method;
    void *state;
    bool has_values;
    bool has_factor;
    brt_dumper *dumper; /* or NULL */
};

/* berth_analyse, except that a trial does not wait for its GPU to be vetted, and is not dumped. */
berth_status brt_analyse(const berth_matrix *matrix, const berth_options *options, bool is_trial,
                         berth_solver **result, berth_error *error);

/* Checks the caller's options and settles their defaults. The arrays stay the caller's. */
berth_status brt_import_options(const berth_options *given, berth_options *settled,
                                berth_error *error);

/* Copies those arrays into the solver. `permutation` is the caller's, on the host. */
berth_status brt_import_option_arrays(berth_solver *solver, const berth_options *given,
                                      const void *permutation, berth_error *error);
void brt_free_option_arrays(berth_solver *solver);

/* Settles options.method and why_method. The matrix is as a method's analyse takes it. */
berth_status brt_choose_method(berth_solver *solver, const berth_matrix *matrix,
                               berth_error *error);

/* Takes that choice back. After a failure the solver is as it was. */
berth_status brt_become_lu(berth_solver *solver, berth_error *error);

/* As --method takes it. */
const char *brt_method_name(berth_method method);

static inline bool brt_is_krylov(berth_method method) {
    return method == BERTH_METHOD_CG || method == BERTH_METHOD_MINRES ||
           method == BERTH_METHOD_GMRES;
}

/* Gives the caller, whose error may be NULL, a failure that could not be mended. */
static inline berth_status brt_pass_on(berth_error *error, const berth_error *cause) {
    return brt_fail(error, cause->status, "%s", cause->message);
}

static inline berth_status brt_lacks_factor(berth_error *error) {
    return brt_fail(error, BERTH_OUT_OF_ORDER,
                    "the solver holds no factor; berth_factor must succeed first");
}

static inline berth_status brt_lacks_values(berth_error *error) {
    return brt_fail(error, BERTH_OUT_OF_ORDER,
                    "the solver holds no values to give a new diagonal; call berth_factor");
}

#endif
