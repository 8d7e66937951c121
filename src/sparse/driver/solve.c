/* The way of the caller's right-hand sides: in blocks, to the device, through the inverse and back.
 */
#include "sparse/driver/steps.h"

#include "base/numbers.h"
#include "sparse/solve/accuracy.h"

#include <math.h>

typedef struct {
    brt_block_job block;
    brt_dense b; /* the caller's, from the block's first vector on */
    brt_dense x;
    brt_dense kept_x;
    int64_t first_x_row;
} solve_job;

/* The caller's own arrays serve where they can. A b that is also x must last until the verdict. */
static void take_vectors(berth_solver *solver, solve_job *job, bool keeps_b) {
    brt_queue *queue = &solver->system.queue;
    brt_block_job *block = &job->block;
    const double alpha = block->options->alpha ? *block->options->alpha : 1;
    const bool is_augmented = solver->matrix.tall > 0;
    const bool is_in_place = job->x.base == job->b.base && job->x.at.offset == job->b.at.offset;
    const bool may_borrow = !solver->kept.count;
    const bool has_b = may_borrow && !job->b.format && brt_is_resident(queue, job->b.base);
    const bool has_x =
        is_in_place ? has_b : may_borrow && !job->x.format && brt_is_resident(queue, job->x.base);
    block->b = job->b;
    if (!has_b || is_augmented || alpha != 1) {
        block->b = brt_work_vectors(solver, BRT_B, job->b.cols);
        if (is_augmented) {
            brt_axpby(queue, 0, block->b, 0, block->b);
        }
        brt_import(queue, job->b, brt_rows_of(block->b, block->first_b_row, job->b.rows));
    }
    if (alpha != 1) {
        brt_axpby(queue, 0, block->b, alpha, block->b);
    }
    block->x = job->x;
    if (!has_x || is_augmented || (is_in_place && keeps_b)) {
        block->x = brt_work_vectors(solver, BRT_X, job->x.cols);
        if (block->options->warm_start && brt_is_krylov(solver->options.method)) {
            brt_import(queue, job->x, block->x);
        }
    }
}

/* A GPU that fails halfway must not spoil an x that the next attempt reads. */
static void give_answers(berth_solver *solver, const solve_job *job) {
    brt_queue *queue = &solver->system.queue;
    const brt_dense answers = brt_rows_of(job->block.x, job->first_x_row, job->x.rows);
    const bool is_input = job->x.base == job->b.base || job->block.options->warm_start;
    (is_input && brt_may_move(&solver->place) ? brt_export_whole : brt_export)(queue, answers,
                                                                               job->x);
}

static berth_status attempt_block(berth_solver *solver, void *context, berth_error *error) {
    solve_job *job = context;
    brt_block_job *block = &job->block;
    const bool is_half = block->options->part == BERTH_SOLVE_HALF;
    berth_status status = is_half ? brt_make_unrefined_factor(solver, BRT_HALF_SOLVE, error)
                                  : brt_make_factor(solver, error);
    if (status) {
        return status;
    }
    const bool iterates = brt_is_krylov(solver->options.method);
    const bool judges = block->options->refinement_steps > 0;
    brt_widen(solver, job->b.cols);
    job->b.cols = job->x.cols = job->kept_x.cols =
        (int)brt_min(job->b.cols, solver->system.columns);
    block->record = (brt_solve_record){0, 0, NAN, NAN, NAN};
    block->verdict.status = BERTH_OK;
    take_vectors(solver, job, iterates || judges);
    if (solver->kept.count && (status = brt_start_inner_solve(solver, block, job->kept_x, error))) {
        return status;
    }
    if (iterates) {
        status = brt_iterate(solver, block, error);
    } else if (solver->matrix.tall && brt_null_pivots(solver) > 0) {
        status = brt_solve_for_least_norm(solver, block, error);
    } else if (is_half) {
        status = brt_solve_half(solver, block, error);
    } else {
        const brt_inverse inverse = brt_inverse_of(solver);
        brt_apply(brt_inverse_operator(&inverse), block->op, block->b, block->x);
        status = judges ? brt_judge(solver, block, error) : BERTH_OK;
    }
    if (!status && solver->kept.count) {
        brt_end_inner_solve(solver, block, job->b, job->kept_x);
    }
    if (!status && block->x.base != job->x.base) {
        give_answers(solver, job);
    }
    return status ? status : brt_queue_status(&solver->system.queue, error);
}

static void add_to_record(brt_solve_record *all, const brt_solve_record *block) {
    *all = (brt_solve_record){
        (int)brt_max(all->steps, block->steps), (int)brt_max(all->iterations, block->iterations),
        fmax(all->residual, block->residual), fmax(all->backward_error, block->backward_error),
        fmax(all->componentwise_error, block->componentwise_error)};
}

static berth_status solve_blocks(berth_solver *solver, const berth_solve_options *options,
                                 brt_dense b, brt_dense x, int64_t count, berth_error *verdict,
                                 berth_error *error) {
    /* In an augmented system, a b in the upper rows gives a least-squares x in the lower ones, and
     * a b in the lower rows an x of least norm in the upper ones. */
    const bool seeks_least_norm = solver->matrix.is_wide != (options->transpose != 0);
    solve_job job;
    job.block.options = options;
    job.block.op = options->transpose ? BRT_TRANSPOSE : BRT_PLAIN;
    job.block.first_b_row = seeks_least_norm ? solver->matrix.tall : 0;
    job.first_x_row = seeks_least_norm ? 0 : solver->matrix.tall;
    const brt_progress progress = brt_progress_of(solver);
    for (int64_t first = 0; first < count; first += job.b.cols) {
        job.block.first = first;
        job.b = b;
        job.x = x;
        job.b.at.offset += first * b.at.ld;
        job.x.at.offset += first * x.at.ld;
        const int64_t kept = solver->kept.count;
        job.kept_x = (brt_dense){(double *)options->kept_x,
                                 {first * kept, kept, count * kept},
                                 kept,
                                 0,
                                 b.batch,
                                 b.format};
        job.b.cols = (int)brt_min(count - first, BRT_MOST_COLUMNS);
        berth_status status = brt_report(&progress, "solve", (double)first / (double)count, error);
        if (status || (status = brt_recover(solver, attempt_block, &job, error))) {
            return status;
        }
        add_to_record(&solver->last, &job.block.record);
        if (job.block.verdict.status && !verdict->status) {
            *verdict = job.block.verdict;
        }
    }
    return BERTH_OK;
}

/* A factor solves with the matrix, and with either its transpose or its adjoint. Conjugating b and
 * x gives the other two. */
static bool needs_conjugates(const berth_solver *solver, const berth_solve_options *options) {
    return brt_is_complex(brt_type_of(solver)) &&
           (options->conjugate != 0) != (options->transpose && solver->matrix.is_hermitian);
}

berth_status brt_solve(berth_solver *solver, const berth_solve_options *options, brt_dense b,
                       brt_dense x, int64_t count, berth_error *error) {
    if (solver->matrix.n == 0 || count == 0) {
        solver->last = (brt_solve_record){.residual = NAN};
        return BERTH_OK;
    }
    berth_status status = options->part == BERTH_SOLVE_HALF
                              ? brt_start_unrefined(solver, BRT_HALF_SOLVE, error)
                              : brt_capture_solve(solver, options, error);
    if (status) {
        return status;
    }
    solver->last = (brt_solve_record){0, 0, NAN, NAN, NAN};
    x.format = b.format |= needs_conjugates(solver, options) ? GIVEN_CONJUGATED : 0;
    berth_error verdict;
    verdict.status = BERTH_OK;
    status = solve_blocks(solver, options, b, x, count, &verdict, error);
    if (!status && b.format & GIVEN_REAL_PART) {
        x.format = b.format ^= GIVEN_REAL_PART | GIVEN_IMAGINARY_PART;
        status = solve_blocks(solver, options, b, x, count, &verdict, error);
    }
    solver->last.backward_error += brt_rounding_error(brt_type_of(solver));
    solver->last.componentwise_error += brt_rounding_error(brt_type_of(solver));
    return status           ? status
           : verdict.status ? brt_pass_on(error, &verdict)
                            : brt_pivot_status(solver, -1, error);
}
