/* The back end on MUMPS, over MPI_COMM_WORLD, in Berth's ordering.
 *
 * Every process makes the same calls with the same data. Each receives every solution and measures
 * it alike, so all take the same refinement steps. Only the factor is distributed. */
#include "sparse/backend.h"

#include "base/memory.h"
#include "sparse/matrix/norms.h"

#define DEVICE static inline
typedef double real;
#include "kernels/pivot.h"

#include <dmumps_c.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

/* MUMPS's manual counts from 1. */
#define ICNTL(k) icntl[(k)-1]
#define INFOG(k) infog[(k)-1]

enum { JOB_END = -2, JOB_START = -1, JOB_ANALYSE = 1, JOB_FACTOR = 2, JOB_SOLVE = 3 };
enum { SYMMETRIC_INDEFINITE = 2, MOST_SPARE_PERCENT = 5000, VECTORS = 4 };
enum { TOO_FEW_INTEGERS = -8, TOO_FEW_REALS = -9, SINGULAR = -10, NO_MEMORY = -13 };

typedef struct {
    const brt_pattern *pattern;
    brt_pivot_rule rule;
    int rank;
    bool has_started;
    DMUMPS_STRUC_C mumps;
    double *matrix; /* as the caller gave it; MUMPS's own is regularised */
    double *b;      /* one block, with the next three */
    double *x;
    double *earlier_x;
    double *residual;
} mpi_solver;

static bool has_mpi_ended(void) {
    int ended;
    MPI_Finalized(&ended);
    return ended;
}

static void end_mpi(void) {
    if (!has_mpi_ended()) {
        MPI_Finalize();
    }
}

static berth_status run(mpi_solver *self, int job, berth_error *error) {
    self->mumps.job = job;
    dmumps_c(&self->mumps);
    int code = self->mumps.INFOG(1);
    if (code == SINGULAR) {
        return brt_fail(error, BERTH_FAILED_PIVOT, "MUMPS finds the matrix singular");
    }
    if (code == NO_MEMORY) {
        return brt_no_memory(error, "its part of MUMPS's factor");
    }
    return code < 0 ? brt_fail(error, BERTH_DEVICE_FAILED,
                               "mpi failed: MUMPS gives INFOG(1) = %d and INFOG(2) = %d", code,
                               self->mumps.INFOG(2))
                    : BERTH_OK;
}

static void destroy(void *state) {
    mpi_solver *self = state;
    brt_free(self->mumps.irn);
    brt_free(self->mumps.jcn);
    brt_free(self->mumps.perm_in);
    brt_free(self->mumps.a);
    if (self->has_started && !has_mpi_ended()) {
        run(self, JOB_END, NULL);
    }
    brt_free(self->matrix);
    brt_free(self->b);
    brt_free(self);
}

static berth_status start(mpi_solver *self, berth_error *error) {
    int is_running;
    MPI_Initialized(&is_running);
    if (!is_running) {
        int level;
        MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
        atexit(end_mpi);
    } else if (has_mpi_ended()) {
        return brt_fail(error, BERTH_OUT_OF_ORDER, "mpi is asked for after MPI_Finalize");
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &self->rank);
    DMUMPS_STRUC_C *mumps = &self->mumps;
    mumps->comm_fortran = MPI_Comm_c2f(MPI_COMM_WORLD);
    mumps->par = 1;
    mumps->sym = SYMMETRIC_INDEFINITE;
    berth_status status = run(self, JOB_START, error);
    self->has_started = !status;
    mumps->ICNTL(1) = mumps->ICNTL(2) = mumps->ICNTL(3) = mumps->ICNTL(4) = 0; /* no printing */
    mumps->ICNTL(7) = 1;  /* the ordering is given */
    mumps->ICNTL(13) = 1; /* ScaLAPACK would leave the root out of the inertia */
    mumps->ICNTL(24) = 1; /* count null pivots rather than fail */
    return status;
}

static berth_status describe_pattern(mpi_solver *self, const int32_t *order, berth_error *error) {
    const brt_pattern *pattern = self->pattern;
    DMUMPS_STRUC_C *mumps = &self->mumps;
    mumps->n = mumps->lrhs = pattern->n;
    mumps->nnz = pattern->entries;
    mumps->irn = BRT_NEW(MUMPS_INT, pattern->entries);
    mumps->jcn = BRT_NEW(MUMPS_INT, pattern->entries);
    mumps->perm_in = BRT_NEW(MUMPS_INT, pattern->n);
    mumps->a = BRT_NEW_ZEROED(double, pattern->entries);
    self->matrix = BRT_NEW(double, pattern->entries);
    self->b = brt_allocate(pattern->n, VECTORS * sizeof(double));
    int has_memory =
        mumps->irn && mumps->jcn && mumps->perm_in && mumps->a && self->matrix && self->b;
    int all_have_memory = has_memory;
    MPI_Allreduce(MPI_IN_PLACE, &all_have_memory, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    if (!has_memory || !all_have_memory) {
        return brt_no_memory(error, "the matrix, on one of the MPI processes");
    }
    self->x = self->b + pattern->n;
    self->earlier_x = self->x + pattern->n;
    self->residual = self->earlier_x + pattern->n;
    for (int32_t j = 0; j < pattern->n; j++) {
        mumps->perm_in[order[j]] = j + 1;
        for (int32_t e = pattern->starts[j]; e < pattern->starts[j + 1]; e++) {
            mumps->irn[e] = pattern->rows[e] + 1;
            mumps->jcn[e] = j + 1;
        }
    }
    return BERTH_OK;
}

static berth_status plan(const brt_problem *problem, const brt_elimination *elimination,
                         void **state, brt_needs *needs, berth_error *error) {
    if (problem->batch > 1 || problem->rule.replacement > 0) {
        return brt_fail(error, BERTH_UNSUPPORTED,
                        "mpi takes neither a batch nor dynamic regularisation");
    }
    mpi_solver *self = BRT_NEW_ZEROED(mpi_solver, 1);
    if (!self) {
        return brt_no_memory(error, "the plan");
    }
    self->pattern = problem->pattern;
    self->rule = problem->rule;
    berth_status status = start(self, error);
    if (status || (status = describe_pattern(self, elimination->order, error)) ||
        (status = run(self, JOB_ANALYSE, error))) {
        destroy(self);
        return status;
    }
    *needs = (brt_needs){.stored_entries = elimination->entries,
                         .host_bytes = self->mumps.INFOG(16) * INT64_C(1000000),
                         .columns = 1,
                         .rank = self->rank};
    *state = self;
    return BERTH_OK;
}

/* MUMPS takes its memory as it factors. */
static berth_status reserve(void *state, berth_error *error) {
    (void)state, (void)error;
    return BERTH_OK;
}

static berth_status factor_matrix(mpi_solver *self, brt_factor_result *result, berth_error *error) {
    const brt_pattern *pattern = self->pattern;
    DMUMPS_STRUC_C *mumps = &self->mumps;
    memcpy(mumps->a, self->matrix, (size_t)pattern->entries * sizeof *mumps->a);
    for (int32_t j = 0; j < pattern->n; j++) {
        double *entry = &mumps->a[pattern->starts[j]];
        *entry = regularised_diagonal(*entry, self->rule.signs ? self->rule.signs[j] : 0,
                                      self->rule.shift);
    }
    /* Delayed pivots can outgrow the spare work space that MUMPS allowed for. */
    berth_status status;
    while ((status = run(self, JOB_FACTOR, error)) && mumps->ICNTL(14) < MOST_SPARE_PERCENT &&
           (mumps->INFOG(1) == TOO_FEW_INTEGERS || mumps->INFOG(1) == TOO_FEW_REALS)) {
        mumps->ICNTL(14) = 2 * mumps->ICNTL(14) + 20;
    }
    if (status) {
        return status;
    }
    int zero = mumps->INFOG(28);
    *result = (brt_factor_result){.positive = pattern->n - mumps->INFOG(12) - zero,
                                  .negative = mumps->INFOG(12),
                                  .perturbed = zero,
                                  .first_perturbed =
                                      zero > 0 && self->rank == 0 ? mumps->pivnul_list[0] - 1 : -1,
                                  .first_not_finite = -1,
                                  .first_wrong_sign = -1,
                                  .norm = brt_measure_rows(pattern, self->matrix, self->residual)};
    MPI_Bcast(&result->first_perturbed, 1, MPI_INT32_T, 0, MPI_COMM_WORLD);
    return BERTH_OK;
}

static berth_status factor(void *state, const double *values, brt_factor_result *result,
                           berth_error *error) {
    mpi_solver *self = state;
    berth_status status = brt_pattern_gather(self->pattern, values, self->matrix, error);
    return status ? status : factor_matrix(self, result, error);
}

static berth_status refactor_diagonal(void *state, const double *diagonal,
                                      brt_factor_result *result, berth_error *error) {
    mpi_solver *self = state;
    berth_status status = brt_set_diagonal(self->pattern, diagonal, self->matrix, error);
    return status ? status : factor_matrix(self, result, error);
}

static double *copy(const mpi_solver *self, double *to, const double *from) {
    return memmove(to, from, (size_t)self->pattern->n * sizeof *to);
}

static berth_status solve_in_place(mpi_solver *self, double *vector, berth_error *error) {
    self->mumps.rhs = vector;
    berth_status status = run(self, JOB_SOLVE, error);
    MPI_Bcast(vector, self->pattern->n, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return status;
}

static berth_status solve(void *state, const double *b, double *x, const brt_columns *columns,
                          berth_error *error) {
    mpi_solver *self = state;
    int64_t first = columns->first * self->pattern->n;
    return solve_in_place(self, copy(self, x + first, b + first), error);
}

static void measure(mpi_solver *self, brt_norms *norms) {
    int32_t n = self->pattern->n;
    brt_find_residual(self->pattern, self->matrix, self->b, self->x, self->residual);
    *norms = (brt_norms){brt_infinity_norm(self->residual, n), brt_infinity_norm(self->x, n),
                         brt_infinity_norm(self->b, n)};
}

static berth_status begin(void *state, const double *b, const brt_columns *columns,
                          brt_norms *norms, berth_error *error) {
    mpi_solver *self = state;
    copy(self, self->b, b + columns->first * self->pattern->n);
    berth_status status = solve_in_place(self, copy(self, self->x, self->b), error);
    measure(self, norms);
    return status;
}

static berth_status correct(void *state, const bool *chosen, brt_norms *norms, berth_error *error) {
    (void)chosen;
    mpi_solver *self = state;
    berth_status status = solve_in_place(self, self->residual, error);
    copy(self, self->earlier_x, self->x);
    for (int32_t i = 0; i < self->pattern->n; i++) {
        self->x[i] += self->residual[i];
    }
    measure(self, norms);
    return status;
}

static berth_status undo(void *state, const bool *chosen, berth_error *error) {
    (void)chosen, (void)error;
    mpi_solver *self = state;
    copy(self, self->x, self->earlier_x);
    return BERTH_OK;
}

static berth_status end(void *state, double *x, const brt_columns *columns, berth_error *error) {
    (void)error;
    const mpi_solver *self = state;
    copy(self, x + columns->first * self->pattern->n, self->x);
    return BERTH_OK;
}

BERTH_API const brt_backend berth_mpi_backend = {
    plan, reserve, destroy, factor, refactor_diagonal, solve, begin, correct, undo, end, NULL};
