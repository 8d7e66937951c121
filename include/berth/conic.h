/* Convex cone programs, with the whole iteration on the solver's device:
 *
 *     minimise  xᵀ P x / 2 + cᵀ x   subject to  A x + s = b,  s in K.
 *
 * The data, the cones, the settings and the stopping rules are those of SCS 3, and the first four
 * structs have the layout of SCS's with 32-bit indices. Every array is on the host. Berth copies
 * what it needs, and never changes the inputs.
 *
 * A call that factors or solves may give BERTH_CANCELLED, BERTH_NO_DEVICE or BERTH_DEVICE_FAILED.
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
    const double *x;  /* p[n] values */
    const int32_t *i; /* the row of each value */
    const int32_t *p; /* n + 1 offsets */
    int32_t m;        /* the number of rows */
    int32_t n;        /* the number of columns */
} berth_conic_matrix;

typedef struct {
    int32_t m;                   /* the number of constraint rows */
    int32_t n;                   /* the number of variables */
    const berth_conic_matrix *A; /* m by n */
    const berth_conic_matrix *P; /* the upper triangle of a semidefinite matrix, or NULL */
    const double *b;             /* m values */
    const double *c;             /* n values */
} berth_conic_data;

/* K is the product of these cones, and A's rows come in this order. */
typedef struct { /* NOLINT(clang-analyzer-optin.performance.Padding): the layout is SCS's */
    int32_t z;   /* rows with s = 0 */
    int32_t l;   /* rows with s ≥ 0 */
    /* Bsize - 1 upper bounds of the box t bl ≤ s ≤ t bu; one of 1e15 or more is none. */
    const double *bu;
    const double *bl;  /* its bsize - 1 lower bounds; one of -1e15 or less is none */
    int32_t bsize;     /* the box's rows with t's, which comes first; or 0 */
    const int32_t *q;  /* each second-order cone's rows */
    int32_t qsize;     /* the length of q */
    const int32_t *s;  /* each semidefinite block's order; its rows are the lower triangle by
                          columns, with the entries off the diagonal times √2 */
    int32_t ssize;     /* the length of s */
    const int32_t *cs; /* complex semidefinite blocks, which Berth does not have */
    int32_t cssize;    /* must be 0 */
    int32_t ep;        /* exponential cones, y exp(x / y) ≤ z */
    int32_t ed;        /* dual exponential cones */
    const double *p;   /* each power cone's exponent from 0 to 1, negated for its dual */
    int32_t psize;     /* the length of p */
} berth_conic_cone;

/* The caller's arrays, of n, m and m values. */
typedef struct {
    double *x; /* n values: the primal variables */
    double *y; /* m values: the dual variables */
    double *s; /* m values: the slacks */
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
    size_t size;                    /* sizeof this struct */
    const char *status;             /* the outcome in words, with the limit if one was reached */
    const char *device;             /* as berth_options takes it */
    const char *why;                /* how it was chosen */
    berth_conic_outcome status_val; /* the outcome */
    int iter;                       /* the iterations of this solve */
    int scale_updates; /* how often the scale changed, each time with a factorisation */
    int threads;       /* how many of the CPU's threads the solver may use */

    double pobj;         /* the primal objective */
    double dobj;         /* the dual objective */
    double res_pri;      /* ‖A x + s - b‖, in the infinity norm as are the others */
    double res_dual;     /* ‖P x + Aᵀ y + c‖ */
    double gap;          /* |xᵀ P x + cᵀ x + bᵀ y| */
    double res_infeas;   /* ‖Aᵀ y‖ for bᵀ y = -1 */
    double res_unbdd_a;  /* ‖A x + s‖ for cᵀ x = -1 */
    double res_unbdd_p;  /* ‖P x‖ for cᵀ x = -1 */
    double comp_slack;   /* |sᵀ y| */
    double scale;        /* the adapted scale */
    double setup_time;   /* in milliseconds, of berth_conic_init or the last berth_conic_update */
    double solve_time;   /* in milliseconds, of this solve */
    double lin_sys_time; /* its part in linear systems; NaN on a GPU */
    double cone_time;    /* its part in projections; NaN on a GPU */
    double accel_time;   /* its part in acceleration; NaN on a GPU */

    int64_t accepted_accel_steps; /* of this solve, as are the counts below */
    int64_t rejected_accel_steps; /* steps that the safeguard undid */
    int64_t accel_not_finite;     /* steps not taken because their weights were not finite */
    int64_t accel_too_large;      /* steps not taken because their weights were too large */
    int64_t accel_calls;          /* since the memory was last cleared */
    double accel_norm;            /* of the last weights */
    double accel_regularization;  /* the regularisation of the last step */
} berth_conic_info;

/* Called on the caller's thread after each test of convergence. Returning nonzero cancels. */
typedef int berth_conic_monitor(const berth_conic_info *info, void *context);

/* Set `size`, and then call berth_conic_defaults. berth_conic_update_settings may change the
 * fields from eps_abs to max_iters. */
typedef struct {
    size_t size; /* sizeof this struct */

    double eps_abs;               /* the absolute tolerance of a solution: 1e-4 */
    double eps_rel;               /* its relative tolerance: 1e-4 */
    double eps_infeas;            /* the tolerance of a certificate: 1e-7 */
    double alpha;                 /* the relaxation, between 0 and 2: 1.5 */
    double time_limit_secs;       /* of one solve; 0 for none */
    berth_conic_monitor *monitor; /* sees each test of convergence, or NULL */
    void *monitor_context;        /* passed to `monitor` */
    int max_iters;                /* the most iterations of one solve: 1,000,000 */

    int normalize;                      /* whether to equilibrate the data: 1 */
    int adaptive_scale;                 /* whether to adapt the scale: 1 */
    int adaptive_diag_scale;            /* whether to adapt each row's own multiplier with it: 1 */
    double scale;                       /* the first weight of the rows: 0.1 */
    double rho_x;                       /* the weight of x: 1e-6 */
    int acceleration_lookback;          /* the memory of Anderson acceleration, or 0 for none: 10 */
    int acceleration_interval;          /* the iterations between its steps: 5 */
    double acceleration_regularization; /* relative, or absolute if negative: 1e-8 */
    double acceleration_relaxation;     /* its mixing: 1 */
    int acceleration_type_1;            /* 1, the default, for type I; 0 for type II */

    int threads;              /* as in berth_options */
    const char *device;       /* as in berth_options, except that it cannot be mpi */
    int64_t memory_limit;     /* as in berth_options */
    berth_progress *progress; /* as in berth_options */
    void *progress_context;   /* passed to `progress` */
} berth_conic_settings;

/* A program with its factor. berth_conic_init makes it, and berth_conic_free ends it. */
typedef struct berth_conic berth_conic;

/* Fills in SCS's defaults. */
BERTH_API berth_status berth_conic_defaults(berth_conic_settings *settings, berth_error *error);

/* Checks and equilibrates the data, chooses a device, and factors. `settings` may be NULL.
 *
 * It gives BERTH_WRONG_SIZE, BERTH_BAD_INDEX or BERTH_NOT_FINITE for malformed data,
 * BERTH_BAD_OPTION for a bad setting or a P that is not semidefinite, BERTH_UNSUPPORTED for
 * complex blocks, and BERTH_MISSING_LIBRARY if a large semidefinite block finds no LAPACK or a
 * named device no driver. After a failure *solver is NULL. */
BERTH_API berth_status berth_conic_init(const berth_conic_data *data, const berth_conic_cone *cone,
                                        const berth_conic_settings *settings, berth_conic **solver,
                                        berth_error *error);

/* Takes a new b, a new c or both, and keeps the factor. After a failure neither has changed.
 *
 * b has m values and c has n, and either may be NULL. NaN or infinity gives BERTH_NOT_FINITE. */
BERTH_API berth_status berth_conic_update(berth_conic *solver, const double *b, const double *c,
                                          berth_error *error);

/* The settings that shape the set-up must be as they were. Those of berth_options are not read.
 *
 * A change to one of the former, or a value out of range, gives BERTH_BAD_OPTION. */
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

/* Releases the solver and its memory. `solver` may be NULL. */
BERTH_API void berth_conic_free(berth_conic *solver);

#ifdef __cplusplus
}
#endif

#endif
