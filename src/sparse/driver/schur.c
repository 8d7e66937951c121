/* A solver that keeps some unknowns, 2, and eliminates the others, 1:
 *
 *     S = A₂₂ - A₂₁ A₁₁⁻¹ A₁₂,    S x₂ = b₂ - A₂₁ A₁₁⁻¹ b₁,    x₁ = A₁₁⁻¹ (b₁ - A₁₂ x₂).
 *
 * Its factor solves with A₁₁, and gives zero for the kept unknowns. So the transform, the check and
 * the judge are those of any solver, on a matrix whose kept rows and columns are empty.
 *
 * F. Zhang (ed.), "The Schur Complement and Its Applications", Springer, 2005, chapter 1. */
#include "sparse/driver/steps.h"

#include "base/memory.h"

#include <math.h>

#define WHAT "the Schur complement"

static bool is_inside(const brt_kept *kept, int32_t row, int32_t column) {
    return kept->place_of[row] < 0 && kept->place_of[column] < 0;
}

static bool leave_out_kept(const brt_csr *whole, const brt_kept *kept, brt_csr *rows) {
    *rows = (brt_csr){whole->n, 0, BRT_NEW(int32_t, whole->n + INT64_C(1)),
                      BRT_NEW(int32_t, whole->entries), BRT_NEW(int32_t, whole->entries)};
    if (!rows->rowptr || !rows->columns || !rows->value_index) {
        return false;
    }
    for (int32_t i = 0; i < whole->n; i++) {
        rows->rowptr[i] = rows->entries;
        for (int32_t k = whole->rowptr[i]; k < whole->rowptr[i + 1]; k++) {
            if (is_inside(kept, i, whole->columns[k])) {
                rows->columns[rows->entries] = whole->columns[k];
                rows->value_index[rows->entries++] = brt_value_index(whole, k);
            }
        }
    }
    rows->rowptr[whole->n] = rows->entries;
    return true;
}

void brt_plan_inner_block(berth_solver *solver) {
    const brt_matrix *a = &solver->matrix;
    const int batch = solver->options.batch;
    brt_system *s = &solver->system;
    brt_inner_block *inner = &s->inner;
    brt_arena *arena = &s->queue.memory;
    inner->kept = solver->kept;
    BRT_DECLARE(arena, BRT_BORROWED, inner->kept.unknowns, inner->kept.count);
    BRT_DECLARE(arena, BRT_BORROWED, inner->kept.place_of, a->n);
    BRT_DECLARE(arena, BRT_TABLE, inner->others, a->n);
    for (int32_t u = 0; inner->others && u < a->n; u++) {
        inner->others[u] = solver->kept.place_of[u] < 0 ? u : -1;
    }
    int64_t parts = 0;
    for (int op = 0; op < (a->is_symmetric ? 1 : 2); op++) {
        if (!leave_out_kept(op ? &a->columns : &a->rows, &solver->kept, &inner->rows[op])) {
            brt_arena_lacks_memory(arena);
            return;
        }
        brt_plan_product(arena, &inner->rows[op], s->columns, batch, solver->options.threads,
                         &inner->products[op]);
        parts = brt_max(parts, inner->products[op].parts[0] + inner->products[op].parts[1]);
    }
    BRT_DECLARE_COLUMNS(arena, inner->parts, parts * batch, s->columns);
}

brt_spmat brt_solved_matrix(const berth_solver *solver) {
    const brt_inner_block *inner = &solver->system.inner;
    brt_spmat a = solver->system.matrix;
    if (solver->kept.count) {
        a.products[0] = inner->products[0];
        a.products[1] = inner->products[1];
        a.parts = inner->parts;
    }
    return a;
}

void brt_hide_kept_values(const berth_solver *solver, double *values) {
    const brt_csr *rows = &solver->matrix.rows;
    for (int32_t i = 0; solver->kept.count && i < rows->n; i++) {
        for (int32_t k = rows->rowptr[i]; k < rows->rowptr[i + 1]; k++) {
            if (!is_inside(&solver->kept, i, rows->columns[k])) {
                values[brt_value_index(rows, k)] = i == rows->columns[k];
            }
        }
    }
}

static void pick(berth_solver *solver, brt_dense from, const int32_t *indices, brt_dense to) {
    brt_run(&solver->system.queue,
            (brt_call){OPERATION_pick, from, .to = to, .on.indices = indices});
}

static void clear_kept(berth_solver *solver, brt_dense vectors) {
    pick(solver, vectors, solver->system.inner.others, vectors);
}

/* A work block with a row for each kept unknown. */
static brt_dense short_vectors(const berth_solver *solver, brt_work_block which, int cols) {
    const brt_dense whole = brt_work_vectors(solver, which, cols);
    return brt_block_at(whole.base, whole.at.offset, solver->kept.count, cols, whole.batch);
}

/* Gives x₂ among zeros, in the block BRT_RESIDUAL. */
static brt_dense spread(berth_solver *solver, brt_dense callers) {
    const brt_dense given = short_vectors(solver, BRT_TRIAL, callers.cols);
    const brt_dense whole = brt_work_vectors(solver, BRT_RESIDUAL, callers.cols);
    brt_import(&solver->system.queue, callers, given);
    pick(solver, given, solver->system.inner.kept.place_of, whole);
    return whole;
}

/* b -= op(A) x, by way of the block BRT_TRIAL. */
static void subtract_product(berth_solver *solver, brt_op op, brt_dense x, brt_dense b) {
    const brt_dense product = brt_work_vectors(solver, BRT_TRIAL, x.cols);
    brt_multiply(&solver->system.matrix, op, x, product);
    brt_axpby(&solver->system.queue, -1, product, 1, b);
}

/* The judge does not see the kept rows. A work block's vectors lie together. */
static berth_status check_input(berth_solver *solver, const brt_block_job *job, brt_dense block,
                                const char *what, berth_error *error) {
    const brt_dense all =
        brt_block_at(block.base, block.at.offset, block.rows * block.cols * block.batch, 1, 1);
    const int64_t at =
        job->options->refinement_steps > 0 ? brt_first_not_finite(&solver->system.queue, all) : -1;
    return at < 0 ? BERTH_OK
                  : brt_check_vector(solver, job, block, (int)(at / block.rows), what, error);
}

berth_status brt_start_inner_solve(berth_solver *solver, brt_block_job *job, brt_dense kept_x,
                                   berth_error *error) {
    berth_status status = check_input(solver, job, job->b, "right-hand side", error);
    if (!status && job->options->part == BERTH_SOLVE_EXPAND) {
        const brt_dense x = spread(solver, kept_x);
        status = check_input(solver, job, x, "solution", error);
        subtract_product(solver, job->op, x, job->b);
    }
    clear_kept(solver, job->b);
    return status;
}

void brt_end_inner_solve(berth_solver *solver, brt_block_job *job, brt_dense b, brt_dense kept_x) {
    brt_queue *queue = &solver->system.queue;
    if (job->options->part == BERTH_SOLVE_EXPAND) {
        brt_axpby(queue, 1, spread(solver, kept_x), 1, job->x);
        return;
    }
    brt_import(queue, b, job->b);
    if (job->options->alpha) {
        brt_axpby(queue, 0, job->b, *job->options->alpha, job->b);
    }
    subtract_product(solver, job->op, job->x, job->b);
    job->x = short_vectors(solver, BRT_X, job->x.cols);
    pick(solver, job->b, solver->system.inner.kept.unknowns, job->x);
    if (job->options->refinement_steps > 0 && !job->verdict.status &&
        !brt_is_in_range(solver, job->x)) {
        brt_out_of_range(&job->verdict);
    }
}

/* For any v, the x with x₂ = v and x₁ = -A₁₁⁻¹ A₁₂ v has (A x)₂ = S v. Adds the backward error of
 * that to the factor's own. */
static void measure_complement(berth_solver *solver, brt_dense complement) {
    brt_system *s = &solver->system;
    const brt_inverse inverse = brt_inverse_of(solver);
    const brt_dense v = short_vectors(solver, BRT_B, 1);
    const brt_dense image = short_vectors(solver, BRT_TRIAL, 1);
    const brt_dense x = brt_work_vectors(solver, BRT_X, 1);
    const brt_dense b = brt_work_vectors(solver, BRT_RESIDUAL, 1);
    const brt_dense spare = brt_work_vectors(solver, BRT_B, 1);
    for (int m = 0; m < solver->options.batch; m++) {
        s->check_sizes[m] = s->measures[m].relaxed_error;
    }
    brt_run(&s->queue, (brt_call){OPERATION_randomise, .to = v});
    pick(solver, v, s->inner.kept.place_of, x);
    brt_axpby(&s->queue, 0, image, 0, image);
    brt_run(&s->queue, (brt_call){OPERATION_add_multiples, complement, .to = image,
                                  .on.values = v.base, .with = {.a = 1, .terms = (int)v.rows}});
    brt_multiply(&s->matrix, BRT_PLAIN, x, b);
    clear_kept(solver, b);
    brt_apply(brt_inverse_operator(&inverse), BRT_PLAIN, b, spare);
    brt_axpby(&s->queue, -1, spare, 1, x);
    brt_multiply(&s->matrix, BRT_PLAIN, x, b);
    clear_kept(solver, b);
    pick(solver, image, s->inner.kept.place_of, spare);
    brt_axpby(&s->queue, 1, spare, 1, b);
    brt_find_residual(&s->matrix, &(brt_residual){.x = x, .b = b, .r = spare}, s->measures);
    for (int m = 0; m < solver->options.batch; m++) {
        s->measures[m].relaxed_error = fmax(s->measures[m].relaxed_error, s->check_sizes[m]);
    }
}

static berth_status attempt(berth_solver *solver, void *callers, berth_error *error) {
    berth_status status = brt_make_unrefined_factor(solver, WHAT, error);
    if (status) {
        return status;
    }
    const brt_dense complement = solver->factor.ops->complement(solver->factor.self);
    brt_measure_factor(solver);
    if (!brt_are_plainly_definite(solver)) {
        measure_complement(solver, complement);
    }
    if ((status = brt_mend_unrefined(solver, error))) {
        return status;
    }
    brt_measure_range(solver,
                      brt_block_at(complement.base, 0, complement.rows, 1, complement.batch));
    brt_give_result(solver, brt_vector(complement.base, complement.rows * complement.batch),
                    callers);
    return brt_queue_status(&solver->system.queue, error);
}

berth_status brt_find_complement(berth_solver *solver, void *complement, berth_error *error) {
    return brt_find_unrefined(solver, attempt, complement, WHAT, error);
}
