/* The conic solver's object, and what its files ask of each other. */
#ifndef BERTH_CONIC_SOLVER_H
#define BERTH_CONIC_SOLVER_H

#include "sparse/driver/extension.h"

#define UNROLLED
#include "kernels/square_root.h"

#include "kernels/conic/elementary.h"
#include "kernels/conic/layout.h"

#include <berth/conic.h>

#define BRT_CONIC_OPERATION(name, threads, doubles) CONIC_##name,
typedef enum { CONIC_OPERATIONS(BRT_CONIC_OPERATION) CONIC_OPERATION_COUNT } brt_conic_operation;

#define BRT_CONIC_ARRAY(type, name) ARRAY_##name,
typedef enum { CONIC_ARRAYS(BRT_CONIC_ARRAY) CONIC_ARRAY_COUNT } brt_conic_array;

/* The runs of the table of blocks. Large cones are cut into chunks. */
typedef enum {
    BRT_SMALL_CONES, /* second-order, exponential and power */
    BRT_SMALL_PSD,
    BRT_SECOND_ORDER_CHUNKS,
    BRT_PSD_CHUNKS,
    BRT_BLOCK_RUNS
} brt_block_run;

typedef struct {
    cone_block *blocks;
    int starts[BRT_BLOCK_RUNS + 1];
    double *bounds;       /* as the device holds them, but unscaled until the equilibration */
    double largest_bound; /* of those that are finite, in the caller's units */
    double farthest;      /* the most by which two bounds keep their row from zero */
    int largest_order;
} brt_cones;

/* K's lower triangle by columns, sorted and with its whole diagonal, at first without R. */
typedef struct {
    int32_t *starts;
    int32_t *rows;
    double *values;
} brt_kkt;

typedef struct brt_eigensolver brt_eigensolver;

/* What a solve has spent on its parts. A GPU's recordings are not timed. */
typedef struct {
    double linear_ms;
    double cone_ms;
    double acceleration_ms;
} brt_conic_times;

struct berth_conic {
    berth_conic_settings settings; /* without the device's name */
    conic_numbers shape;
    brt_cones cones;

    /* On the host, for n + m + 1 items. With the scaling's diagonal matrices E and D, the solver
     * works on E P E, D A E, σ E c and σ D b. */
    double *scaling;
    double *given; /* (c, -b) */
    double *diagonal;
    double *sizes;
    double sigma;
    double largest_a; /* these three are the caller's */
    double largest_b;
    double largest_c;
    double scaled_b; /* their largest entries once they are equilibrated, but without σ */
    double scaled_c;

    berth_solver *linear;
    brt_extension extension;
    brt_throttle throttles[CONIC_OPERATION_COUNT];
    brt_eigensolver *eigensolver; /* NULL without large semidefinite blocks */

    double scale;
    bool has_h; /* these two say what on the device is current */
    bool has_g;
    double setup_ms;
    brt_conic_times times;
    char status[80];
};

/* check.c */

berth_status brt_conic_check_settings(const berth_conic_settings *settings, berth_error *error);
berth_status brt_conic_check_data(const berth_conic_data *data, berth_error *error);
berth_status brt_conic_check_vector(const double *vector, int32_t count, const char *name,
                                    berth_error *error);
berth_status brt_conic_check_cone(const berth_conic_cone *cone, int32_t m, berth_error *error);

/* kkt.c */

/* Also refuses a P that is not semidefinite. Free the result after a failure too. */
berth_status brt_assemble_kkt(const berth_conic_data *data, const berth_conic_settings *settings,
                              brt_kkt *kkt, berth_error *error);
berth_matrix brt_kkt_matrix(const brt_kkt *kkt, int32_t size);
void brt_kkt_free(brt_kkt *kkt);

/* cones.c */

/* Fills in the solver's cones, and the shape's runs. */
berth_status brt_tabulate_cones(berth_conic *solver, const berth_conic_cone *cone,
                                berth_error *error);

/* Projects S into U for every cone but the large semidefinite ones. */
void brt_project_cones(berth_conic *solver);

/* equilibrate.c */

/* Finds the scaling, and applies it to K and the box. The solver has analysed K. */
berth_status brt_scale_problem(berth_conic *solver, brt_kkt *kkt, berth_error *error);

/* Takes b and c, either of which may be NULL. */
void brt_take_costs(berth_conic *solver, const double *b, const double *c);

/* Finds σ, and puts h on the device. */
berth_status brt_load_costs(berth_conic *solver, berth_error *error);

/* operations.c */

void brt_plan_extension(berth_conic *solver);

/* The numbers of a call over items, and of one with a task for each block. */
conic_numbers brt_over_items(const berth_conic *solver, int first, int end);
conic_numbers brt_over_blocks(const berth_conic *solver, int first, int end);

static inline conic_numbers brt_over_all(const berth_conic *solver) {
    return brt_over_items(solver, 0, solver->shape.size + 1);
}

static inline conic_numbers brt_in_mode(conic_numbers with, int mode) {
    with.mode = mode;
    return with;
}

void brt_conic_run_tasks(berth_conic *solver, brt_conic_operation operation, conic_numbers with,
                         int tasks);

static inline void brt_conic_run(berth_conic *solver, brt_conic_operation operation,
                                 conic_numbers with) {
    brt_conic_run_tasks(solver, operation, with, with.parts);
}

/* Runs a reduction into `count` totals from `target` on, of which the first `sums` are sums. */
void brt_conic_reduce(berth_conic *solver, brt_conic_operation operation, conic_numbers with,
                      int target, int count, int sums);

/* The first n + m items. */
static inline brt_dense brt_conic_vector(const berth_conic *solver, int which) {
    return brt_block_at(solver->extension.arrays[ARRAY_vectors], which * solver->shape.stride,
                        solver->shape.size, 1, 1);
}

berth_status brt_put_items(berth_conic *solver, int vector, int first, int count,
                           const double *host, berth_error *error);
berth_status brt_get_items(berth_conic *solver, int vector, int first, int count, double *host,
                           berth_error *error);
berth_status brt_get_state(berth_conic *solver, conic_state *state, berth_error *error);

/* The first metric's diagonal item, as set_metric gives it. */
double brt_first_metric(const berth_conic *solver, int item);

/* iterate.c */

typedef struct {
    bool is_measured; /* u, s and their totals are wanted */
    bool is_guarded;  /* the last iteration ended with an acceleration */
} brt_iteration;

berth_status brt_take_iteration(berth_conic *solver, brt_iteration iteration, berth_error *error);
void brt_accelerate(berth_conic *solver);
void brt_mend_solves(berth_conic *solver);

/* metric.c */

/* The balance of the residuals since the metric last changed. */
typedef struct {
    double log_sum;
    int samples;
    int since; /* the iteration of that change */
    int updates;
} brt_balance;

/* Goes on from the U and S on the device, after finding g if it must. */
void brt_restart(berth_conic *solver);
void brt_reset_metric(berth_conic *solver);

/* Samples a measured iterate, and perhaps changes the metric and restarts. */
berth_status brt_adapt_metric(berth_conic *solver, const double *totals, int iteration,
                              brt_balance *balance, berth_error *error);

/* verdict.c */

/* What the residuals may be, for the iterate's τ and in the totals' units. */
double brt_primal_tolerance(const berth_conic *solver, const double *totals);
double brt_dual_tolerance(const berth_conic *solver, const double *totals);

/* Which stopping rule holds, if any. */
berth_conic_outcome brt_test_iterate(const berth_conic *solver, const double *totals);

/* What an iterate that meets none comes closest to. */
berth_conic_outcome brt_guess_outcome(const double *totals);

/* Fills in the objectives and residuals for the info's status_val. */
void brt_describe_iterate(const berth_conic *solver, const double *totals, berth_conic_info *info);

berth_status brt_give_solution(berth_conic *solver, const double *totals,
                               berth_conic_outcome outcome, berth_conic_solution *solution,
                               berth_error *error);

/* solve.c */

berth_status brt_conic_solve(berth_conic *solver, berth_conic_solution *solution,
                             berth_conic_info *info, bool warm_start, berth_error *error);

/* eigensolver.c */

berth_status brt_start_eigensolver(int largest_order, brt_eigensolver **eigensolver,
                                   berth_error *error);
berth_status brt_project_large_blocks(berth_conic *solver, berth_error *error);
void brt_free_eigensolver(brt_eigensolver *eigensolver);

/* Names LAPACK's dsyevd and the BLAS's dsyrk, for a program that has them under other names. */
void brt_lend_lapack(void *dsyevd, void *dsyrk);

#endif
