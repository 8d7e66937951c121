/* Z = R M⁻¹ R. An entry of M⁻¹ that cancels keeps a rounding error as large as its neighbours',
 * and far-flung scales can make that error outweigh its whole row of Z. No choice of pivots
 * prevents this, so such an entry is taken from a refined solve for its column. */
#include "sparse/driver/steps.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "sparse/solve/accuracy.h"

#include <inttypes.h>

#define WHAT "the inverse's columns"

/* The solves may cost this many flops, or this many factorisations. */
#define AFFORDABLE_FLOPS 1e9
enum { AFFORDABLE_FACTORISATIONS = 10, FEWEST_SOLVES = 16, SOLVE_FLOPS_PER_ENTRY = 8 };

/* On the host. */
typedef struct {
    const brt_matrix *matrix;
    berth_scalar type;
    const double *scales;
    double rounding; /* of an entry of M⁻¹, beside the largest in its row and column */
    double limit;
    bool wants_diagonal;
    double *entries;        /* of Z */
    double *largest;        /* in each row of Z */
    double *largest_scaled; /* and of M⁻¹ */
    double *column;
} inverse_copy;

static bool are_far_flung(const inverse_copy *z) {
    double least = INFINITY;
    double most = 0;
    for (int32_t i = 0; i < z->matrix->n; i++) {
        least = fmin(least, z->scales[i]);
        most = fmax(most, z->scales[i]);
    }
    return z->rounding * most > z->limit * least;
}

static void find_largest(const inverse_copy *z) {
    const brt_pattern *lower = &z->matrix->triangle;
    for (int32_t j = 0; j < lower->n; j++) {
        for (int32_t k = lower->colptr[j]; k < lower->colptr[j + 1]; k++) {
            const int32_t ends[] = {lower->rows[k], j};
            const double size = brt_magnitude(brt_read_number(z->type, z->entries, k));
            const double scaled = size / z->scales[ends[0]] / z->scales[j];
            for (size_t e = 0; e < BRT_LENGTH(ends); e++) {
                z->largest[ends[e]] = fmax(z->largest[ends[e]], size);
                z->largest_scaled[ends[e]] = fmax(z->largest_scaled[ends[e]], scaled);
            }
        }
    }
}

static double allowed_error(const inverse_copy *z, int32_t i, int32_t j) {
    return z->limit * fmin(z->largest[i], z->largest[j]);
}

static bool is_doubtful(const inverse_copy *z, int32_t entry, int32_t j) {
    const int32_t i = z->matrix->triangle.rows[entry];
    const bool is_wanted =
        i != j || z->wants_diagonal || brt_source_of(z->matrix, entry) != SOURCE_ZERO;
    const double rounding = z->rounding * fmin(z->largest_scaled[i], z->largest_scaled[j]);
    return is_wanted && rounding * z->scales[i] * z->scales[j] > allowed_error(z, i, j);
}

static bool has_doubtful_entry(const inverse_copy *z, int32_t j) {
    const int32_t *starts = z->matrix->triangle.colptr;
    bool has = false;
    for (int32_t k = starts[j]; k < starts[j + 1]; k++) {
        has |= is_doubtful(z, k, j);
    }
    return has;
}

static berth_status solve_column(berth_solver *solver, int32_t j, double *column,
                                 berth_error *error) {
    brt_queue *queue = &solver->system.queue;
    const brt_inverse inverse = brt_inverse_of(solver);
    const berth_solve_options options = {.refinement_steps = BRT_REFINEMENT_STEPS};
    brt_block_job job = {.options = &options,
                         .b = brt_work_vectors(solver, BRT_B, 1),
                         .x = brt_work_vectors(solver, BRT_X, 1)};
    brt_axpby(queue, 0, job.b, 0, job.b);
    brt_run(queue, (brt_call){OPERATION_fill, .to = brt_rows_of(job.b, j, 1), .with.a = 1});
    brt_apply(brt_inverse_operator(&inverse), BRT_PLAIN, job.b, job.x);
    const berth_status status = brt_judge(solver, &job, error);
    if (status || job.verdict.status) {
        return status ? status : brt_pass_on(error, &job.verdict);
    }
    brt_get(queue, job.x.base, brt_bytes(queue, job.x.at.offset), column,
            brt_bytes(queue, job.x.rows));
    return brt_queue_status(queue, error);
}

/* Says whether an entry was really wrong. */
static bool take_column(const inverse_copy *z, int32_t j) {
    const brt_pattern *lower = &z->matrix->triangle;
    bool was_wrong = false;
    for (int32_t k = lower->colptr[j]; k < lower->colptr[j + 1]; k++) {
        const int32_t i = lower->rows[k];
        const brt_number solved = brt_read_number(z->type, z->column, i);
        if (is_doubtful(z, k, j)) {
            was_wrong |= brt_magnitude(solved - brt_read_number(z->type, z->entries, k)) >
                         allowed_error(z, i, j);
            brt_write_number(z->type, z->entries, k,
                             i == j && z->matrix->is_hermitian ? __real__ solved : solved);
        }
    }
    return was_wrong;
}

/* Where there are too many to solve for, an even sample of them must prove to have been right. */
static berth_status solve_columns(berth_solver *solver, const inverse_copy *z, berth_error *error) {
    const int32_t n = z->matrix->n;
    int64_t count = 0;
    for (int32_t j = 0; j < n; j++) {
        count += has_doubtful_entry(z, j);
    }
    const double affordable =
        fmax(AFFORDABLE_FLOPS, AFFORDABLE_FACTORISATIONS * solver->symbolic.flops) /
        SOLVE_FLOPS_PER_ENTRY / (double)solver->symbolic.entries;
    const int64_t stride = brt_divide_up(count, (int64_t)fmax(affordable, FEWEST_SOLVES));
    const brt_progress progress = brt_progress_of(solver);
    berth_status status = BERTH_OK;
    for (int32_t j = 0, seen = 0; !status && seen < count; j++) {
        if (has_doubtful_entry(z, j) && seen++ % stride == 0 &&
            !(status = brt_report(&progress, "solve", (double)j / n, error)) &&
            !(status = solve_column(solver, j, z->column, error)) && take_column(z, j) &&
            stride > 1) {
            status =
                brt_fail(error, BERTH_INACCURATE,
                         "the matrix is so badly scaled that %" PRId64 " columns of the inverse "
                         "need a solve each, which is too many; scale the unknowns",
                         count);
        }
    }
    return status;
}

berth_status brt_mend_inverse_columns(berth_solver *solver, bool wants_diagonal,
                                      berth_error *error) {
    brt_system *s = &solver->system;
    const brt_limits *limits = brt_limits_of(brt_type_of(solver));
    const brt_measure measure = s->measures[0];
    const int32_t n = solver->matrix.n;
    inverse_copy z = {.matrix = &solver->matrix,
                      .type = brt_queue_type(&s->queue),
                      .scales = solver->transform.row_scales,
                      .rounding = fmax(measure.relaxed_error, limits->epsilon),
                      .limit = limits->most_unrefined,
                      .wants_diagonal = wants_diagonal};
    if (!brt_is_transformed(solver) || brt_are_plainly_definite(solver) ||
        !(z.rounding <= z.limit) || !are_far_flung(&z)) {
        return BERTH_OK;
    }
    z.entries = BRT_NEW(double, brt_doubles(&s->queue, solver->matrix.entries));
    z.largest = BRT_NEW_ZEROED(double, n);
    z.largest_scaled = BRT_NEW_ZEROED(double, n);
    z.column = BRT_NEW(double, brt_doubles(&s->queue, n));
    berth_status status = z.entries && z.largest && z.largest_scaled && z.column
                              ? BERTH_OK
                              : brt_no_memory(error, WHAT);
    if (!status) {
        const int64_t bytes = brt_bytes(&s->queue, solver->matrix.entries);
        brt_get(&s->queue, solver->factor.inverse.entries, 0, z.entries, bytes);
        if (!(status = brt_queue_status(&s->queue, error))) {
            find_largest(&z);
            status = solve_columns(solver, &z, error);
        }
        if (!status) {
            brt_put(&s->queue, solver->factor.inverse.entries, 0, z.entries, bytes);
        }
    }
    s->measures[0] = measure;
    brt_free(z.entries);
    brt_free(z.largest);
    brt_free(z.largest_scaled);
    brt_free(z.column);
    return status;
}
