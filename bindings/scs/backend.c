/* SCS's linear-system interface on Berth. Each iteration solves a system with
 *
 *     K = [ P + R_x    Aᵀ  ]
 *         [ A         -R_y ],
 *
 * in which only R changes. BERTH_DEVICE overrides the choice of device.
 *
 * The build sets SCS_UPDATE_IS_VOID for SCS 3.2, and SCS_SOLVE_REFINES from 3.4 on. */
#include "linsys.h"
#ifdef SCS_SOLVE_REFINES
#include "scs_matrix.h"
#endif

#include <berth/sparse.h>

#include <stdbool.h>
#include <stdlib.h>

_Static_assert(sizeof(scs_float) == sizeof(double), "Berth takes doubles: build without SFLOAT");

/* SCS does not say how long it will run. These steer the choice of ordering and device. */
enum { USUAL_FACTORISATIONS = 5, USUAL_SOLVES = 1000 };

struct SCS_LIN_SYS_WORK {
    berth_solver *solver;
    int64_t variables;
    int64_t unknowns;
    double *diagonal_of_p;
    double *diagonal;
    bool update_failed;
#ifdef SCS_SOLVE_REFINES
    ScsLinSysShared refinement;
#endif
};

/* The lower triangle of K. */
typedef struct {
    int64_t count;
    scs_int *rows;
    scs_int *columns;
    double *values;
} triplets;

static void append(triplets *k, scs_int row, scs_int column, double value) {
    k->rows[k->count] = row;
    k->columns[k->count] = column;
    k->values[k->count++] = value;
}

static void set_diagonal(ScsLinSysWork *work, const scs_float *r) {
    for (int64_t i = 0; i < work->unknowns; i++) {
        work->diagonal[i] = i < work->variables ? work->diagonal_of_p[i] + r[i] : -r[i];
    }
}

static void form_kkt(ScsLinSysWork *work, const ScsMatrix *A, const ScsMatrix *P,
                     const scs_float *r, triplets *k) {
    for (scs_int j = 0; j < A->n; j++) {
        for (scs_int e = P ? P->p[j] : 0; P && e < P->p[j + 1]; e++) {
            if (P->i[e] == j) {
                work->diagonal_of_p[j] += P->x[e];
            } else if (P->i[e] < j) {
                append(k, j, P->i[e], P->x[e]);
            }
        }
        for (scs_int e = A->p[j]; e < A->p[j + 1]; e++) {
            append(k, A->n + A->i[e], j, A->x[e]);
        }
    }
    set_diagonal(work, r);
    for (scs_int i = 0; i < work->unknowns; i++) {
        append(k, i, i, work->diagonal[i]);
    }
}

/* SCS takes only a negative number for a failure. */
static scs_int check(berth_status status, const berth_error *error) {
    if (status) {
        scs_printf("Berth: %s\n", error->message);
    }
    return status ? -1 : 0;
}

static scs_int check_convexity(const ScsLinSysWork *work) {
    berth_error error;
    int64_t inertia[3];
    if (check(berth_inertia(work->solver, 0, inertia, &error), &error)) {
        return -1;
    }
    if (inertia[0] < work->variables) {
        scs_printf("Berth: %lld pivots are positive, not %lld: the problem seems not convex\n",
                   (long long)inertia[0], (long long)work->variables);
        return -1;
    }
    return 0;
}

static scs_int factor(ScsLinSysWork *work, const triplets *k) {
    berth_matrix matrix = {.rows = work->unknowns,
                           .cols = work->unknowns,
                           .layout = BERTH_TRIPLETS,
                           .kind = BERTH_SYMMETRIC,
                           .triangle = BERTH_LOWER,
                           .index_bits = 8 * sizeof(scs_int),
                           .indices = k->rows,
                           .column_indices = k->columns,
                           .entries = k->count};
    berth_options options = {.size = sizeof options,
                             .expected_factorisations = USUAL_FACTORISATIONS,
                             .expected_solves = USUAL_SOLVES,
                             .refinement_steps = -1,
                             .pivoting = BERTH_PIVOTING_NEVER};
    berth_error error;
    berth_status status = berth_analyse(&matrix, &options, &work->solver, &error);
    status = status ? status : berth_factor(work->solver, k->values, &error);
    return check(status, &error) ? -1 : check_convexity(work);
}

/* SCS 3.2 learns of a failed update only here. */
static scs_int solve(ScsLinSysWork *work, scs_float *b, const scs_float *guess, scs_float tol) {
    (void)guess, (void)tol;
    berth_error error;
    return work->update_failed ? -1 : check(berth_solve(work->solver, b, b, 1, &error), &error);
}

static void update(ScsLinSysWork *work, const scs_float *r) {
    berth_error error;
    set_diagonal(work, r);
    work->update_failed =
        check(berth_refactor_diagonal(work->solver, work->diagonal, &error), &error) ||
        check_convexity(work);
}

ScsLinSysWork *scs_init_lin_sys_work(const ScsMatrix *A, const ScsMatrix *P,
                                     const scs_float *diag_r) {
    ScsLinSysWork *work = calloc(1, sizeof *work);
    if (!work) {
        return NULL;
    }
    work->variables = A->n;
    work->unknowns = (int64_t)A->n + A->m;
    work->diagonal_of_p = calloc((size_t)work->variables, sizeof(double));
    work->diagonal = calloc((size_t)work->unknowns, sizeof(double));
    size_t most = (size_t)(work->unknowns + A->p[A->n] + (P ? P->p[A->n] : 0));
    triplets k = {.rows = calloc(most, sizeof *k.rows),
                  .columns = calloc(most, sizeof *k.columns),
                  .values = calloc(most, sizeof *k.values)};
    scs_int failure = -1;
    if (work->diagonal_of_p && work->diagonal && k.rows && k.columns && k.values) {
        form_kkt(work, A, P, diag_r, &k);
        failure = factor(work, &k);
    }
    free(k.rows);
    free(k.columns);
    free(k.values);
#ifdef SCS_SOLVE_REFINES
    if (!failure) {
        failure = SCS(lin_sys_shared_init)(&work->refinement, A, P, diag_r, 0, solve, NULL, NULL);
    }
#endif
    if (failure) {
        scs_free_lin_sys_work(work);
        return NULL;
    }
    return work;
}

#ifdef SCS_SOLVE_REFINES
scs_int scs_solve_lin_sys(ScsLinSysWork *w, scs_float *b, const scs_float *s, scs_float tol,
                          scs_int max_refine_steps, scs_float *res) {
    return SCS(lin_sys_shared_solve)(&w->refinement, w, b, s, tol, max_refine_steps, res);
}
#else
scs_int scs_solve_lin_sys(ScsLinSysWork *w, scs_float *b, const scs_float *s, scs_float tol) {
    return solve(w, b, s, tol);
}
#endif

#ifdef SCS_UPDATE_IS_VOID
void scs_update_lin_sys_diag_r(ScsLinSysWork *w, const scs_float *new_diag_r) {
    update(w, new_diag_r);
}
#else
scs_int scs_update_lin_sys_diag_r(ScsLinSysWork *w, const scs_float *new_diag_r) {
    update(w, new_diag_r);
    return w->update_failed ? -1 : 0;
}
#endif

void scs_free_lin_sys_work(ScsLinSysWork *w) {
    if (w) {
#ifdef SCS_SOLVE_REFINES
        SCS(lin_sys_shared_free)(&w->refinement);
#endif
        berth_solver_free(w->solver);
        free(w->diagonal_of_p);
        free(w->diagonal);
        free(w);
    }
}

const char *scs_get_lin_sys_method(void) {
    return "sparse-direct-berth";
}
