/* What least squares adds to the pipeline: damping, the rank, the step from LDLᵀ to QR, and the
 * answer of least norm. */
#include "sparse/driver/steps.h"

#include "base/memory.h"
#include "sparse/analysis/transform/augmented.h"

#include <float.h>
#include <inttypes.h>

/* QR is taken at once if the normal matrix needs no more than these flops, or so many for each
 * entry. Otherwise LDLᵀ has a few revisions first. */
#define TRIVIAL_FLOPS 1e7
#define CHEAP_FLOPS_PER_ENTRY 300
enum { REVISIONS_BEFORE_QR = 4 };

/* With so few columns, QR is the faster on the CPU. */
enum { FEW_COLUMNS = 24 };

/* With dense rows, it may need these flops or so many times LDLᵀ's. */
#define AFFORDABLE_FLOPS 2e10
#define AFFORDABLE_GROWTH 10

enum { SPARE_COLUMNS = 32 };

/* Scales that are off by no more than this still tell a null pivot. */
#define MOST_DRIFT 4.0

/* The basis of a null space may have a few vectors, or take as much room as the factor. */
enum { SMALL_BASIS = 8, SMALL_BASIS_VALUES = 1 << 20, LARGEST_BASIS = 1024 };

/* An answer that loses more than this of its norm to the null space is refined again. */
#define CANCELLATION 0.1
enum { MOST_PROJECTIONS = 4 };

/* Of an answer, at most this share may still lie in the null space. */
#define MOST_DOUBT 1e-7

/* Beside the most damping of a wide matrix, this stands for none. */
#define LEAST_DAMPING 1e-20

/* Each QR after the first pivots more strictly, and allows for more rounding error. */
static const struct {
    double most_growth;
    double noise;
} qr_levels[] = {{1e3, 1}, {10, 30}, {1.25, 1000}};

/* A singular value of the scaled matrix that is this small counts as zero. */
static double rank_tolerance(const berth_solver *solver) {
    return 16 * DBL_EPSILON * sqrt(solver->matrix.n);
}

brt_pivot_rule brt_qr_rule_of(const berth_solver *solver) {
    const int level = solver->least_squares.qr_level - 1;
    return (brt_pivot_rule){.threshold = qr_levels[level].noise * rank_tolerance(solver),
                            .most_growth = qr_levels[level].most_growth};
}

berth_status brt_keep_damping(berth_solver *solver, const double *damping, int64_t count,
                              berth_error *error) {
    double *kept = BRT_NEW(double, count);
    berth_status status =
        kept ? brt_fetch(solver->place.gpu, damping, 0, kept, count * (int64_t)sizeof *kept, error)
             : brt_no_memory(error, "the damping");
    for (int64_t j = 0; !status && j < count; j++) {
        if (!(kept[j] >= 0 && isfinite(kept[j]))) {
            status = brt_fail(error, isfinite(kept[j]) ? BERTH_BAD_OPTION : BERTH_NOT_FINITE,
                              "value %" PRId64 " of the damping is %g, not a number from 0 up",
                              j + solver->base, kept[j]);
        }
    }
    brt_least_squares *state = &solver->least_squares;
    brt_free(status ? kept : state->damping);
    if (status) {
        return status;
    }
    state->damping = kept;
    state->most_damping = 0;
    state->is_damping_even = true;
    for (int64_t j = 0; j < count; j++) {
        state->most_damping = fmax(state->most_damping, kept[j]);
        state->is_damping_even &= kept[j] == kept[0];
    }
    brt_outdate_factor(solver);
    return BERTH_OK;
}

/* With damping D, a tall matrix has [α I  A; Aᵀ -D²/α]. A wide one has [α D²/δ²  Aᵀ; A -δ²/α I],
 * where δ is the most of D. */
berth_status brt_damp(berth_solver *solver, bool has_new_values, berth_error *error) {
    brt_least_squares *state = &solver->least_squares;
    brt_spmat *a = &solver->system.matrix;
    if (has_new_values) {
        brt_get(a->queue, a->values, 0, &state->identity, sizeof state->identity);
    }
    if (!state->damping) {
        return brt_queue_status(a->queue, error);
    }
    const brt_matrix *form = &solver->matrix;
    const double most = state->most_damping;
    const double alpha = fmax(state->identity, most * 0x1p-300);
    double *diagonal = BRT_NEW_ZEROED(double, brt_doubles(a->queue, form->n));
    if (!diagonal) {
        return brt_no_memory(error, "the damping");
    }
    for (int32_t u = 0; u < form->n; u++) {
        const bool is_upper = u < form->tall;
        const double damping = state->is_damping_even || is_upper != form->is_wide
                                   ? most
                                   : state->damping[is_upper ? u : u - form->tall];
        const double share = damping < most ? fmax(damping / most, LEAST_DAMPING) : 1;
        diagonal[brt_doubles(a->queue, u)] =
            is_upper ? alpha * share * share : -damping * (damping / alpha);
    }
    brt_set_diagonal(a, diagonal);
    brt_free(diagonal);
    return brt_queue_status(a->queue, error);
}

/* QR scales for itself. */
berth_status brt_find_drift(const berth_solver *solver, bool *has_drifted, berth_error *error) {
    const brt_spmat *a = &solver->system.matrix;
    *has_drifted = false;
    if (solver->least_squares.qr_level > 0) {
        return BERTH_OK;
    }
    double *values;
    brt_transform fresh = {0};
    berth_status status = brt_read_values(a, &values, error);
    status = status ? status
                    : brt_choose_transform(a->form, values, BRT_AUGMENTED, solver->options.threads,
                                           &fresh, error);
    *has_drifted = fresh.is_stiff != solver->transform.is_stiff;
    for (int32_t u = 0; !status && u < a->form->n; u++) {
        const double ratio = fresh.row_scales[u] / solver->transform.row_scales[u];
        *has_drifted |= ratio > MOST_DRIFT || ratio < 1 / MOST_DRIFT;
    }
    brt_transform_free(&fresh);
    brt_free(values);
    return status;
}

static bool is_damped_unevenly(const berth_solver *solver) {
    return solver->least_squares.damping && !solver->least_squares.is_damping_even;
}

/* QR has measured what it left out, but a null pivot of LDLᵀ only bounds the square of that. */
brt_check_outcome brt_confirm_rank(const berth_solver *solver, const brt_inverse *inverse,
                                   const brt_check_work *work) {
    if (solver->matrix.is_wide && is_damped_unevenly(solver)) {
        return BRT_STALLS; /* the damping is lost, and nothing else says which answer is meant */
    }
    return solver->least_squares.qr_level > 0 ||
                   brt_confirm_null_space(&solver->system.matrix, inverse, work,
                                          rank_tolerance(solver) / 4)
               ? BRT_NULL_SPACE
               : BRT_STALLS;
}

bool brt_rank_needs_qr(const berth_solver *solver) {
    return solver->least_squares.qr_level == 0 &&
           (solver->transform.is_stiff || is_damped_unevenly(solver));
}

static bool is_cheap(const berth_solver *solver, double flops) {
    return flops <= fmax(TRIVIAL_FLOPS, CHEAP_FLOPS_PER_ENTRY * (double)solver->matrix.entries);
}

static bool has_dense_rows(const berth_solver *solver) {
    return brt_count_dense_rows(&solver->matrix) > 0;
}

static void leave_out(berth_solver *solver, int32_t unknown) {
    const brt_csr *rows = &solver->matrix.rows;
    for (int32_t k = rows->rowptr[unknown]; k < rows->rowptr[unknown + 1]; k++) {
        solver->transform.values.weights[rows->value_index[k]] = 0;
    }
    solver->least_squares.has_left_out = true;
}

/* Of the columns that only dense rows could give a pivot, no more than those rows can have one. So
 * each row's best and a sample are delayed, and the others are left out of M, if the check agrees.
 */
bool brt_spare_null_columns(berth_solver *solver, pivot_record *records, const int32_t *order) {
    const int32_t n = solver->matrix.n;
    const int32_t tall = solver->matrix.tall;
    if (solver->pivoting.revisions > 2 || !has_dense_rows(solver)) {
        return true;
    }
    float *best = BRT_NEW_ZEROED(float, n);
    if (!best) {
        return false;
    }
    uint64_t waiting = 0;
    for (const pivot_record *r = records; r < records + n; r++) {
        if (r->has_failed && r->outcome == PIVOT_PERTURBED && order[r->largest] < tall) {
            best[r->largest] = fmaxf(best[r->largest], r->growth);
            waiting++;
        }
    }
    const uint64_t sample = SPARE_COLUMNS + 2 * (uint64_t)brt_count_dense_rows(&solver->matrix);
    for (int32_t j = 0; j < n; j++) {
        pivot_record *r = &records[j];
        if (!r->has_failed || r->outcome != PIVOT_PERTURBED || order[r->largest] >= tall) {
            continue;
        }
        if (r->growth == best[r->largest]) {
            best[r->largest] = -1;
        } else if (order[j] >= tall && brt_scramble((uint64_t)j) % (waiting + 1) >= sample) {
            r->has_failed = false;
            leave_out(solver, order[j]);
        }
    }
    brt_free(best);
    return true;
}

static berth_status eliminate_rows_first(const berth_solver *solver, brt_symbolic *tree,
                                         berth_error *error) {
    const brt_matrix *form = &solver->matrix;
    int32_t *order = BRT_NEW(int32_t, form->n);
    if (!order) {
        return brt_no_memory(error, "the ordering");
    }
    for (int32_t k = 0, rows = 0, columns = form->tall; k < form->n; k++) {
        const int32_t u = solver->symbolic.order[k];
        order[u < form->tall ? rows++ : columns++] = u;
    }
    const berth_status status =
        brt_eliminate(&form->triangle, order, solver->options.threads, tree, error);
    brt_free(order);
    return status;
}

static void take_next_qr(berth_solver *solver) {
    int *level = &solver->least_squares.qr_level;
    if ((solver->is_exhausted = *level == BRT_LENGTH(qr_levels))) {
        return;
    }
    brt_log(BERTH_LOG_DETAIL, "pivoting: it tries QR on the host, with a growth of at most %g",
            qr_levels[*level].most_growth);
    brt_drop_factor(solver);
    ++*level;
}

bool brt_starts_with_qr(const berth_solver *solver, const brt_transform *transform, double flops) {
    const brt_matrix *form = &solver->matrix;
    return brt_may_pivot(solver) && !solver->place.gpu &&
           (form->n - form->tall <= FEW_COLUMNS ||
            (transform->is_stiff && is_cheap(solver, flops) && !has_dense_rows(solver)));
}

berth_status brt_revise_least_squares(berth_solver *solver, brt_shortfall shortfall,
                                      berth_error *error) {
    if (solver->least_squares.qr_level > 0) {
        take_next_qr(solver);
        return BERTH_OK;
    }
    if (solver->least_squares.has_left_out && solver->system.stats->failed == 0) {
        solver->least_squares.has_left_out = false;
        brt_fill_maps(&solver->matrix, solver->symbolic.order, solver->options.threads,
                      &solver->transform);
        return brt_refresh_scales(solver, error);
    }
    brt_symbolic tree = {0};
    berth_status status = eliminate_rows_first(solver, &tree, error);
    const bool is_affordable =
        tree.flops <= fmax(AFFORDABLE_FLOPS, AFFORDABLE_GROWTH * solver->symbolic.flops);
    const bool is_confirmed = solver->system.checks[0] == BRT_NULL_SPACE;
    const bool is_due =
        is_cheap(solver, tree.flops) ||
        (!has_dense_rows(solver) &&
         (solver->transform.is_stiff || solver->pivoting.revisions > REVISIONS_BEFORE_QR));
    solver->is_exhausted = is_confirmed || is_due;
    if (!status && !solver->is_exhausted) {
        status = brt_revise_pivots(solver, shortfall, error);
    }
    if (!status && solver->is_exhausted && is_affordable) {
        take_next_qr(solver);
        brt_fill_maps(&solver->matrix, tree.order, solver->options.threads, &solver->transform);
        const brt_symbolic old = solver->symbolic;
        solver->symbolic = tree;
        tree = old;
    }
    brt_symbolic_free(&tree);
    return status;
}

static berth_status reserve_null_space(berth_solver *solver, berth_error *error) {
    brt_system *s = &solver->system;
    brt_arena *arenas = s->null_space_memory;
    const int64_t length = solver->matrix.n - solver->matrix.tall;
    const int64_t room = brt_max(SMALL_BASIS_VALUES, solver->symbolic.entries) / length;
    s->null_space.dimension = brt_null_pivots(solver);
    const int capacity =
        (int)brt_min(s->null_space.dimension, brt_min(brt_max(room, SMALL_BASIS), LARGEST_BASIS));
    if (capacity == s->null_space.capacity) {
        return BERTH_OK;
    }
    brt_arena_free(&arenas[0]);
    brt_arena_free(&arenas[1]);
    arenas[0] = brt_arena_on(&s->queue);
    arenas[1] = (brt_arena){.failure = &s->queue.failure};
    brt_plan_null_space(&s->matrix, capacity, &arenas[0], &arenas[1], &s->null_space);
    berth_status status = brt_queue_status(&s->queue, error);
    if (status || (status = brt_arena_reserve(&arenas[0], error)) ||
        (status = brt_arena_reserve(&arenas[1], error))) {
        s->null_space.capacity = 0;
    }
    return status;
}

/* Leaves the worst of the block's projections in `worst`. */
static berth_status project(berth_solver *solver, brt_block_job *job, bool is_b,
                            brt_projection *worst, berth_error *error) {
    brt_system *s = &solver->system;
    const brt_inverse inverse = brt_inverse_of(solver);
    const brt_progress progress = brt_progress_of(solver);
    const berth_status status = reserve_null_space(solver, error);
    *worst = (brt_projection){1, 0, 0};
    for (int v = 0; !status && v < job->x.cols; v++) {
        const brt_projection found =
            brt_project_out(&s->null_space, &s->matrix, brt_inverse_operator(&inverse), &progress,
                            brt_vector_of(is_b ? job->b : job->x, v), is_b);
        worst->kept = fmin(worst->kept, found.kept);
        worst->doubt = found.doubt <= worst->doubt ? worst->doubt : found.doubt;
        job->record.iterations = (int)brt_max(job->record.iterations, found.iterations);
    }
    return status ? status : brt_queue_status(&s->queue, error);
}

static berth_status weigh_doubt(berth_solver *solver, const brt_block_job *job,
                                const brt_projection *worst) {
    return job->options->refinement_steps > 0 && !(worst->doubt <= MOST_DOUBT)
               ? brt_ask_for_better(solver, BRT_STALL)
               : BERTH_OK;
}

/* The null space lies in the lower rows, so of b and x only the one that is there has a part in it.
 */
berth_status brt_solve_for_least_norm(berth_solver *solver, brt_block_job *job,
                                      berth_error *error) {
    const brt_inverse inverse = brt_inverse_of(solver);
    const bool judges = job->options->refinement_steps > 0;
    const bool is_b_lower = job->first_b_row > 0;
    brt_projection worst = {1, 0, 0};
    berth_status status = is_b_lower ? project(solver, job, true, &worst, error) : BERTH_OK;
    if (!status && !(status = weigh_doubt(solver, job, &worst))) {
        brt_apply(brt_inverse_operator(&inverse), job->op, job->b, job->x);
    }
    for (int round = 0; !status && round < MOST_PROJECTIONS; round++) {
        job->verdict.status = BERTH_OK;
        job->record.backward_error = job->record.componentwise_error = NAN;
        if ((judges && (status = brt_judge(solver, job, error))) || is_b_lower ||
            (status = project(solver, job, false, &worst, error)) || !judges ||
            (status = weigh_doubt(solver, job, &worst)) || worst.kept > CANCELLATION) {
            break;
        }
    }
    if (status || !judges || job->verdict.status || worst.doubt <= MOST_DOUBT) {
        return status;
    }
    brt_describe(&job->verdict, BERTH_INACCURATE,
                 "the matrix lacks full rank, and rounding errors hide the answer of least norm; "
                 "scale its columns alike, or add damping");
    return BERTH_OK;
}
