/* Convex cone programs, with the whole iteration on the solver's device:
 *
 *     minimise  xᵀ P x / 2 + cᵀ x   subject to  A x + s = b,  s in K.
 *
 * The data, the cones, the settings and the stopping rules are those of SCS 3, and the first four
 * structs have the layout of SCS's with 32-bit indices. Every array is on the host. Berth copies
 * what it needs, and never changes the inputs.
 *
 * Any thread may call a solver, but only one at a time. After a failure it stays usable. */
#ifndef BERTH_CONIC_H
#define BERTH_CONIC_H

#include <berth/sparse.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Compressed columns, from 0. Entries may be unsorted, and duplicates are summed. */
typedef struct {
    const double *x;  /* the values */
    const int32_t *i; /* their rows */
    const int32_t *p; /* n + 1 offsets */
    int32_t m;
    int32_t n;
} berth_conic_matrix;

typedef struct {
    int32_t m;
    int32_t n;
    const berth_conic_matrix *A;
    const berth_conic_matrix *P; /* the upper triangle of a semidefinite matrix, or NULL */
    const double *b;
    const double *c;
} berth_conic_data;

/* K is the product of these cones, and A's rows come in this order. */
typedef struct {      /* NOLINT(clang-analyzer-optin.performance.Padding): the layout is SCS's */
    int32_t z;        /* rows with s = 0 */
    int32_t l;        /* rows with s ≥ 0 */
    const double *bu; /* the box t bl ≤ s ≤ t bu; a bound of size 1e15 or more is none */
    const double *bl;
    int32_t bsize;    /* the box's rows with t's, which comes first; or 0 */
    const int32_t *q; /* each second-order cone's rows */
    int32_t qsize;
    const int32_t *s; /* each semidefinite block's order; its rows are the lower triangle by
                         columns, with the entries off the diagonal times √2 */
    int32_t ssize;
    const int32_t *cs; /* Berth has no complex blocks, so cssize must be 0 */
    int32_t cssize;
    int32_t ep;      /* exponential cones, y exp(x / y) ≤ z */
    int32_t ed;      /* their duals */
    const double *p; /* each power cone's exponent from 0 to 1, negated for its dual */
    int32_t psize;
} berth_conic_cone;

/* The caller's arrays, of n, m and m values. */
typedef struct {
    double *x;
    double *y;
    double *s;
} berth_conic_solution;

/* The values are SCS's. Those from BERTH_CONIC_UNCONVERGED on mean that a limit was reached. */
typedef enum {
    BERTH_CONIC_UNFINISHED = 0,
    BERTH_CONIC_SOLVED = 1,
    BERTH_CONIC_UNBOUNDED = -1,  /* x and s are a certificate, and y is NaN */
    BERTH_CONIC_INFEASIBLE = -2, /* y is a certificate, and x and s are NaN */
    BERTH_CONIC_UNCONVERGED = 2, /* the answer is an estimate of a solution */
    BERTH_CONIC_MAYBE_UNBOUNDED = -6,
    BERTH_CONIC_MAYBE_INFEASIBLE = -7,
    BERTH_CONIC_INDETERMINATE = -3, /* there is no estimate of anything */
    BERTH_CONIC_DIVERGED = -4       /* the iterate overflowed */
} berth_conic_outcome;

/* Set `size` before reading into it. A figure that the outcome leaves undefined is NaN. Text lasts
 * until the next call on the solver. */
typedef struct {
    size_t size;
    const char *status; /* the outcome in words, with the limit if one was reached */
    const char *device; /* as berth_options takes it */
    const char *why;    /* how it was chosen */
    berth_conic_outcome status_val;
    int iter;
    int scale_updates;
    int threads;

    double pobj;
    double dobj;
    double res_pri;     /* ‖A x + s - b‖, in the infinity norm as are the others */
    double res_dual;    /* ‖P x + Aᵀ y + c‖ */
    double gap;         /* |xᵀ P x + cᵀ x + bᵀ y| */
    double res_infeas;  /* ‖Aᵀ y‖ for bᵀ y = -1 */
    double res_unbdd_a; /* ‖A x + s‖ for cᵀ x = -1 */
    double res_unbdd_p; /* ‖P x‖ for cᵀ x = -1 */
    double comp_slack;  /* |sᵀ y| */
    double scale;
    double setup_time; /* in milliseconds, of berth_conic_init or the last berth_conic_update */
    double solve_time;
    double lin_sys_time; /* these three are parts of it, and NaN on a GPU */
    double cone_time;
    double accel_time;

    int64_t accepted_accel_steps; /* of this solve, as are the rest */
    int64_t rejected_accel_steps; /* by the safeguard */
    int64_t accel_not_finite;     /* steps not taken because of their weights */
    int64_t accel_too_large;
    int64_t accel_calls; /* since the memory was last cleared */
    double accel_norm;   /* of the last weights */
    double accel_regularization;
} berth_conic_info;

/* Called on the caller's thread after each test of convergence. Returning nonzero cancels. */
typedef int berth_conic_monitor(const berth_conic_info *info, void *context);

/* Set `size`, and then call berth_conic_defaults. */
typedef struct {
    size_t size;

    /* berth_conic_update_settings may change these. */
    double eps_abs;
    double eps_rel;
    double eps_infeas;
    double alpha;
    double time_limit_secs;       /* of one solve; 0 for none */
    berth_conic_monitor *monitor; /* or NULL */
    void *monitor_context;
    int max_iters;

    int normalize;
    int adaptive_scale;
    int adaptive_diag_scale;
    double scale;
    double rho_x;
    int acceleration_lookback; /* 0 for no acceleration */
    int acceleration_interval;
    double acceleration_regularization;
    double acceleration_relaxation;
    int acceleration_type_1;

    /* These are as in berth_options, except that the device cannot be mpi. */
    int threads;
    const char *device;
    int64_t memory_limit;
    berth_progress *progress;
    void *progress_context;
} berth_conic_settings;

typedef struct berth_conic berth_conic;

/* Fills in SCS's defaults. */
BERTH_API berth_status berth_conic_defaults(berth_conic_settings *settings, berth_error *error);

/* Checks and equilibrates the data, chooses a device, and factors. `settings` may be NULL. */
BERTH_API berth_status berth_conic_init(const berth_conic_data *data, const berth_conic_cone *cone,
                                        const berth_conic_settings *settings, berth_conic **solver,
                                        berth_error *error);

/* Takes a new b, a new c or both, and keeps the factor. After a failure neither has changed. */
BERTH_API berth_status berth_conic_update(berth_conic *solver, const double *b, const double *c,
                                          berth_error *error);

/* The settings that shape the set-up must be as they were. Those of berth_options are not read. */
BERTH_API berth_status berth_conic_update_settings(berth_conic *solver,
                                                   const berth_conic_settings *settings,
                                                   berth_error *error);

/* Solves, starting from `solution` if `warm_start` is set, where NaN counts as zero. The adapted
 * scale carries over from the last solve. `info` may be NULL.
 *
 * BERTH_OK means a solution or a certificate that meets the tolerances. After BERTH_NOT_CONVERGED,
 * `solution` and `info` hold the last estimate. After any other failure they hold nothing of use.
 */
BERTH_API berth_status berth_conic_solve(berth_conic *solver, berth_conic_solution *solution,
                                         berth_conic_info *info, int warm_start,
                                         berth_error *error);

/* `solver` may be NULL. */
BERTH_API void berth_conic_free(berth_conic *solver);

#ifdef __cplusplus
}
#endif

#endif
