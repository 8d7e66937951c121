/* The factor by MUMPS, over MPI_COMM_WORLD, in Berth's ordering.
 *
 * Every process makes the same calls with the same data. Each receives every solution and measures
 * it alike, so all take the same refinement steps. Only the factor is distributed.
 *
 * This text is compiled for real and for complex values. MUMPS has no Hermitian form, so such a
 * matrix goes to it whole, as an unsymmetric one. */
#include "sparse/factor/factor.h"

#include "base/memory.h"

#include <inttypes.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#if COMPLEX
#include <zmumps_c.h>
typedef ZMUMPS_STRUC_C mumps_state;
#define call_mumps zmumps_c
#else
#include <dmumps_c.h>
typedef DMUMPS_STRUC_C mumps_state;
#define call_mumps dmumps_c
#endif

/* MUMPS's manual counts from 1. */
#define ICNTL(k) icntl[(k)-1]
#define INFOG(k) infog[(k)-1]

enum { JOB_END = -2, JOB_START = -1, JOB_ANALYSE = 1, JOB_FACTOR = 2, JOB_SOLVE = 3 };
enum { UNSYMMETRIC = 0, SYMMETRIC_INDEFINITE = 2, MOST_SPARE_PERCENT = 5000 };

/* The values of INFOG(1). */
enum { SINGULAR = -10 };
enum { NO_REALS_TO_ANALYSE = -5, NO_INTEGERS_TO_ANALYSE = -7, NO_MEMORY = -13 };
enum { TOO_FEW_INTEGERS = -8, TOO_FEW_REALS = -9 };
enum { TOO_FEW_REALS_TO_SOLVE = -11, TOO_FEW_INTEGERS_TO_SOLVE = -14 };
enum { SHORT_SEND_BUFFER = -17, SHORT_RECEIVE_BUFFER = -20 };

typedef struct {
    const brt_pattern *pattern;
    brt_pivot_rule rule;
    bool is_hermitian;
    int rank;
    bool has_started;
    mumps_state mumps;
    const scalar *values; /* as the caller gave them; MUMPS's own are regularised */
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
    call_mumps(&self->mumps);
    int code = self->mumps.INFOG(1);
    if (code == SINGULAR) {
        return brt_fail(error, BERTH_FAILED_PIVOT, "MUMPS finds the matrix singular");
    }
    if (code == NO_MEMORY || code == NO_REALS_TO_ANALYSE || code == NO_INTEGERS_TO_ANALYSE) {
        return brt_no_memory(error, "its part of MUMPS's factor");
    }
    return code < 0 ? brt_fail(error, BERTH_DEVICE_FAILED,
                               "mpi failed: MUMPS gives INFOG(1) = %d and INFOG(2) = %d", code,
                               self->mumps.INFOG(2))
                    : BERTH_OK;
}

/* Delayed pivots can outgrow the spare work space and the buffers that MUMPS allowed for. If the
 * last job failed for that, this allows more for the next factorisation. */
static bool allows_more(mumps_state *mumps) {
    const int code = mumps->INFOG(1);
    const bool is_short = code == TOO_FEW_INTEGERS || code == TOO_FEW_REALS ||
                          code == TOO_FEW_REALS_TO_SOLVE || code == TOO_FEW_INTEGERS_TO_SOLVE ||
                          code == SHORT_SEND_BUFFER || code == SHORT_RECEIVE_BUFFER;
    if (!is_short || mumps->ICNTL(14) >= MOST_SPARE_PERCENT) {
        return false;
    }
    mumps->ICNTL(14) = 2 * mumps->ICNTL(14) + 20;
    return true;
}

static berth_status run_factor(mpi_solver *self, berth_error *error) {
    berth_status status;
    while ((status = run(self, JOB_FACTOR, error)) && allows_more(&self->mumps)) {
    }
    return status;
}

static void destroy(void *state) {
    mpi_solver *self = state;
    brt_free(self->mumps.irn);
    brt_free(self->mumps.jcn);
    brt_free(self->mumps.perm_in);
    brt_free(self->mumps.a);
    brt_free(self->mumps.rhs);
    if (self->has_started && !has_mpi_ended()) {
        run(self, JOB_END, NULL);
    }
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
    mumps_state *mumps = &self->mumps;
    mumps->comm_fortran = MPI_Comm_c2f(MPI_COMM_WORLD);
    mumps->par = 1;
    mumps->sym = self->is_hermitian ? UNSYMMETRIC : SYMMETRIC_INDEFINITE;
    berth_status status = run(self, JOB_START, error);
    self->has_started = !status;
    mumps->ICNTL(1) = mumps->ICNTL(2) = mumps->ICNTL(3) = mumps->ICNTL(4) = 0; /* no printing */
    mumps->ICNTL(7) = 1;  /* the ordering is given */
    mumps->ICNTL(13) = 1; /* ScaLAPACK would leave the root out of the inertia */
    mumps->ICNTL(24) = 1; /* count null pivots rather than fail */
    return status;
}

/* The upper triangle follows the lower one, without its diagonal. */
static int64_t mirror_of(const brt_pattern *pattern, int32_t column, int32_t entry) {
    return (int64_t)pattern->entries + entry - column - 1;
}

static berth_status describe_pattern(mpi_solver *self, const int32_t *order, berth_error *error) {
    const brt_pattern *pattern = self->pattern;
    mumps_state *mumps = &self->mumps;
    mumps->n = mumps->lrhs = pattern->n;
    mumps->nnz = self->is_hermitian ? 2 * (int64_t)pattern->entries - pattern->n : pattern->entries;
    mumps->irn = BRT_NEW(MUMPS_INT, mumps->nnz);
    mumps->jcn = BRT_NEW(MUMPS_INT, mumps->nnz);
    mumps->perm_in = BRT_NEW(MUMPS_INT, pattern->n);
    mumps->a = brt_allocate_zeroed(mumps->nnz, sizeof(scalar));
    mumps->rhs = brt_allocate(pattern->n, sizeof(scalar));
    int has_memory = mumps->rhs && mumps->irn && mumps->jcn && mumps->perm_in && mumps->a;
    int all_have_memory = has_memory;
    MPI_Allreduce(MPI_IN_PLACE, &all_have_memory, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    if (!has_memory || !all_have_memory) {
        return brt_no_memory(error, "the matrix, on one of the MPI processes");
    }
    for (int32_t j = 0; j < pattern->n; j++) {
        mumps->perm_in[order[j]] = j + 1;
        for (int32_t e = pattern->colptr[j]; e < pattern->colptr[j + 1]; e++) {
            mumps->irn[e] = pattern->rows[e] + 1;
            mumps->jcn[e] = j + 1;
            if (self->is_hermitian && e > pattern->colptr[j]) {
                mumps->irn[mirror_of(pattern, j, e)] = mumps->jcn[e];
                mumps->jcn[mirror_of(pattern, j, e)] = mumps->irn[e];
            }
        }
    }
    return BERTH_OK;
}

static berth_status plan(const brt_factor_spec *spec, const brt_symbolic *elimination, void **state,
                         brt_needs *needs, berth_error *error) {
    if (COMPLEX && spec->rule.signs) {
        return brt_fail(error, BERTH_UNSUPPORTED, "mpi cannot hold complex pivots to signs");
    }
    if (spec->batch > 1 || spec->rule.replacement > 0) {
        return brt_fail(error, BERTH_UNSUPPORTED,
                        "mpi takes neither a batch nor dynamic regularisation");
    }
    mpi_solver *self = BRT_NEW_ZEROED(mpi_solver, 1);
    if (!self) {
        return brt_no_memory(error, "the plan");
    }
    self->pattern = spec->pattern;
    self->rule = spec->rule;
    self->is_hermitian = spec->is_hermitian;
    berth_status status = start(self, error);
    if (status || (status = describe_pattern(self, elimination->order, error)) ||
        (status = run(self, JOB_ANALYSE, error))) {
        destroy(self);
        return status;
    }
    *needs = (brt_needs){.stored_entries = elimination->entries,
                         .host_bytes = self->mumps.INFOG(16) * INT64_C(1000000),
                         .rank = self->rank};
    *state = self;
    return BERTH_OK;
}

/* MUMPS takes its memory as it factors. */
static berth_status reserve(void *state, const double *values, const double *row_norms,
                            berth_error *error) {
    (void)row_norms, (void)error;
    ((mpi_solver *)state)->values = (const scalar *)values;
    return BERTH_OK;
}

/* MUMPS chooses its own pivots, so only their counts can be held to the signs. */
static berth_status check_signs(const mpi_solver *self, const brt_pivot_stats *result,
                                berth_error *error) {
    int64_t positive = 0;
    int64_t negative = 0;
    for (int32_t j = 0; self->rule.signs && j < self->pattern->n; j++) {
        positive += self->rule.signs[j] > 0;
        negative += self->rule.signs[j] < 0;
    }
    if (positive <= result->positive + result->perturbed &&
        negative <= result->negative + result->perturbed) {
        return BERTH_OK;
    }
    return brt_fail(error, BERTH_FAILED_PIVOT,
                    "%" PRId64 " pivots are positive and %" PRId64 " negative, but their signs "
                    "ask for %" PRId64 " and %" PRId64,
                    result->positive, result->negative, positive, negative);
}

static berth_status factor(void *state, brt_pivot_stats *result, berth_error *error) {
    mpi_solver *self = state;
    const brt_pattern *pattern = self->pattern;
    mumps_state *mumps = &self->mumps;
    scalar *values = (scalar *)mumps->a;
    memcpy(values, self->values, (size_t)pattern->entries * sizeof *values);
    for (int32_t j = 0; j < pattern->n; j++) {
        for (int32_t e = pattern->colptr[j] + 1; self->is_hermitian && e < pattern->colptr[j + 1];
             e++) {
            values[mirror_of(pattern, j, e)] = conjugate_if(true, values[e]);
        }
        scalar *entry = &values[pattern->colptr[j]];
        *entry = regularised_diagonal(*entry, self->rule.signs ? self->rule.signs[j] : 0,
                                      self->rule.shift);
    }
    const berth_status status = run_factor(self, error);
    if (status) {
        return status;
    }
    int zero = mumps->INFOG(28);
    *result = (brt_pivot_stats){.positive = pattern->n - mumps->INFOG(12) - zero,
                                .negative = mumps->INFOG(12),
                                .perturbed = zero,
                                .first_perturbed =
                                    zero > 0 && self->rank == 0 ? mumps->pivnul_list[0] - 1 : -1,
                                .first_not_finite = -1,
                                .first_wrong_sign = -1,
                                .first_small = -1};
    MPI_Bcast(&result->first_perturbed, 1, MPI_INT32_T, 0, MPI_COMM_WORLD);
    return check_signs(self, result, error);
}

static berth_status solve(void *state, brt_op op, brt_dense b, brt_dense x, berth_error *error) {
    (void)op;
    mpi_solver *self = state;
    berth_status status = BERTH_OK;
    for (int k = 0; k < b.cols && !status; k++) {
        const size_t bytes = (size_t)b.rows * sizeof(scalar);
        do {
            memcpy(self->mumps.rhs, b.base + COMPONENTS * vector_start(b.at, 0, k), bytes);
            status = run(self, JOB_SOLVE, error);
        } while (status && allows_more(&self->mumps) && !(status = run_factor(self, error)));
        MPI_Bcast(self->mumps.rhs, self->pattern->n, COMPLEX ? MPI_C_DOUBLE_COMPLEX : MPI_DOUBLE, 0,
                  MPI_COMM_WORLD);
        memcpy(x.base + COMPONENTS * vector_start(x.at, 0, k), self->mumps.rhs, bytes);
    }
    return status;
}

BERTH_API const brt_factor_ops BRT_TYPED(berth_mpi_factor_ops) = {plan, reserve, factor, solve,
                                                                  .destroy = destroy};
