/* Z = A⁻¹ = C M⁻¹ R on A's pattern. It is judged by the diagonal of A Z = I, which needs no other
 * entries: the backward error is the largest |1 - Σⱼ aᵢⱼ zⱼᵢ| / (1 + Σⱼ |aᵢⱼ zⱼᵢ|). */
#include "sparse/driver/steps.h"

#define WHAT "the inverse"

typedef struct {
    double *values; /* the caller's, or NULL */
    double *diagonal;
} inverse_job;

static void list_entries(const brt_matrix *a, int32_t *entry_of) {
    for (int32_t k = 0; k < a->given; k++) {
        entry_of[k] = -1;
    }
    for (int32_t index = 0; index < a->value_count; index++) {
        const int32_t source = brt_source_of(a, index);
        const int32_t entry = index % a->entries;
        if (source >= 0) {
            entry_of[source] = entry;
        }
        for (int32_t k = 1; source <= SOURCE_LISTS && k <= a->lists[SOURCE_LISTS - source]; k++) {
            entry_of[a->lists[SOURCE_LISTS - source + k]] = entry;
        }
    }
}

static berth_status reserve(berth_solver *solver, berth_error *error) {
    const brt_matrix *a = &solver->matrix;
    const int64_t batch = solver->options.batch;
    brt_queue *queue = &solver->system.queue;
    brt_factor *f = &solver->factor;
    brt_selected_inverse *z = &f->inverse;
    if (z->memory.is_reserved) {
        return BERTH_OK;
    }
    z->memory = brt_arena_on(queue);
    BRT_DECLARE(&z->memory, BRT_SPACE, z->entries, batch * a->entries);
    BRT_DECLARE(&z->memory, BRT_SPACE, z->spare, batch * brt_max(a->entries, a->given));
    BRT_DECLARE(&z->memory, BRT_TABLE, z->entry_of, a->given);
    if (z->entry_of) {
        list_entries(a, z->entry_of);
    }
    berth_status status = f->ops->plan_inverse(f->self, &z->memory, error);
    const berth_status declared = brt_queue_status(queue, status ? NULL : error);
    status = status     ? status
             : declared ? declared
                        : brt_reserve_more(solver, &z->memory, "the selected inverse", error);
    if (status) {
        brt_arena_free(&z->memory);
    }
    return status;
}

static brt_dense per_member(const berth_solver *solver, const double *array, int64_t count) {
    return brt_block_at(array, 0, count, 1, solver->options.batch);
}

/* The row sums of the entries' products are the residual of a system whose x and b are ones. */
static void measure(berth_solver *solver, brt_dense inverse) {
    brt_system *s = &solver->system;
    const brt_dense products = per_member(solver, solver->factor.inverse.spare, inverse.rows);
    const brt_dense ones = brt_work_vectors(solver, BRT_X, 1);
    brt_matrix form = solver->matrix;
    brt_spmat matrix = s->matrix;
    form.value_count = form.entries;
    matrix.form = &form;
    matrix.values = products.base;
    brt_run(&s->queue, (brt_call){OPERATION_weigh,
                                  per_member(solver, s->matrix.values, solver->matrix.value_count),
                                  inverse, .to = products});
    brt_run(&s->queue, (brt_call){OPERATION_fill, .to = ones, .with.a = 1});
    brt_find_residual(
        &matrix,
        &(brt_residual){.x = ones, .b = ones, .r = brt_work_vectors(solver, BRT_RESIDUAL, 1)},
        s->measures);
}

static void give(berth_solver *solver, brt_dense inverse, const int32_t *entries, double *callers,
                 int64_t count) {
    brt_queue *queue = &solver->system.queue;
    if (!callers) {
        return;
    }
    const brt_dense to = per_member(
        solver, brt_is_resident(queue, callers) ? callers : solver->factor.inverse.spare, count);
    brt_run(queue, (brt_call){OPERATION_pick, inverse, .to = to, .on.indices = entries});
    if (to.base != callers) {
        brt_export(queue, to, per_member(solver, callers, count));
    }
}

static berth_status attempt(berth_solver *solver, void *context, berth_error *error) {
    const inverse_job *job = context;
    brt_system *s = &solver->system;
    const brt_factor *f = &solver->factor;
    berth_status status = brt_make_unrefined_factor(solver, WHAT, error);
    if (status || (solver->options.batch == 1 && brt_unrefined_status(solver, 0, WHAT, NULL)) ||
        (status = reserve(solver, error))) {
        return status;
    }
    const brt_dense inverse = per_member(solver, f->inverse.entries, solver->matrix.entries);
    if ((status = f->ops->invert(f->self, inverse, error))) {
        return status;
    }
    if (brt_is_transformed(solver)) {
        brt_run(&s->queue, (brt_call){OPERATION_gather, inverse, .to = inverse,
                                      .on.values = f->value_map.weights});
    }
    measure(solver, inverse);
    if ((status = brt_mend_unrefined(solver, error))) {
        return status;
    }
    give(solver, inverse, f->inverse.entry_of, job->values, solver->given);
    give(solver, inverse, s->matrix.diagonals, job->diagonal, solver->matrix.n);
    return brt_queue_status(&s->queue, error);
}

berth_status brt_select_inverse(berth_solver *solver, double *values, double *diagonal,
                                berth_error *error) {
    if (solver->matrix.n == 0) {
        return BERTH_OK;
    }
    berth_status status = brt_recover(solver, attempt, &(inverse_job){values, diagonal}, error);
    for (int member = 0; !status && member < solver->options.batch; member++) {
        status = brt_judge_unrefined(solver, member, WHAT, error);
    }
    return status;
}
