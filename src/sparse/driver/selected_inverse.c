/* Z = A⁻¹ = C M⁻¹ R on A's pattern. It is judged by the diagonal of A Z = I, which needs no other
 * entries: the backward error is the largest |1 - Σⱼ aᵢⱼ zⱼᵢ| / (1 + Σⱼ |aᵢⱼ zⱼᵢ|). That cannot see
 * a zᵢᵢ whose aᵢᵢ is small, so an indefinite matrix's growth is measured too. */
#include "sparse/driver/steps.h"

#include "base/memory.h"
#include "sparse/solve/accuracy.h"

#define WHAT "the inverse"

/* Rounding seldom comes nearer to its bound than this many times. */
#define USUAL_SHARE 16

typedef struct {
    void *values; /* the caller's, or NULL */
    void *diagonal;
} inverse_job;

static void list_entries(const brt_matrix *a, int32_t *entry_of) {
    for (int32_t k = 0; k < a->given; k++) {
        entry_of[k] = -1;
    }
    for (int32_t index = 0; index < a->value_count; index++) {
        const int32_t source = brt_source_of(a, index);
        const bool is_upper = index >= a->entries || a->given_triangle == BERTH_UPPER;
        const int32_t entry =
            a->is_hermitian && is_upper ? -2 - index % a->entries : index % a->entries;
        if (source >= 0) {
            entry_of[source] = entry;
        }
        for (int32_t k = 1; source <= SOURCE_LISTS && k <= a->lists.items[SOURCE_LISTS - source];
             k++) {
            entry_of[a->lists.items[SOURCE_LISTS - source + k]] = entry;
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
    BRT_DECLARE(&z->memory, BRT_SPACE, z->entries, brt_doubles(queue, batch * a->entries));
    BRT_DECLARE(&z->memory, BRT_SPACE, z->spare,
                brt_doubles(queue, batch * brt_max(a->entries, a->given)));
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

static berth_status read_growth(const berth_solver *solver, double *growth, berth_error *error) {
    const brt_factor *f = &solver->factor;
    const int32_t *order;
    pivot_record *records = BRT_NEW(pivot_record, solver->matrix.n);
    const berth_status status =
        records ? f->ops->read_pivots(f->self, records, &order, error) : brt_no_memory(error, WHAT);
    for (int32_t j = 0; !status && j < solver->matrix.n; j++) {
        *growth = fmax(*growth, records[j].growth);
    }
    brt_free(records);
    return status;
}

/* A diagonal entry of M⁻¹ is 1/d + lᵀ Z l, whose rounding errors are ε times the square of L's
 * growth. Static pivots leave no record of that growth, but it shows in the factor's backward
 * error, or in a 1/d far above the inverse's entries. Leaves each matrix's error in check_sizes. */
static berth_status measure_growth(berth_solver *solver, brt_dense inverse, berth_error *error) {
    brt_system *s = &solver->system;
    const brt_factor *f = &solver->factor;
    const int batch = solver->options.batch;
    const bool may_grow = !brt_are_plainly_definite(solver);
    const bool estimates = may_grow && !solver->pivoting.is_on;
    const brt_dense reciprocals = brt_work_vectors(solver, BRT_X, 1);
    double growth = 0;
    const berth_status status =
        may_grow && !estimates ? read_growth(solver, &growth, error) : BERTH_OK;
    brt_measure_factor(solver);
    if (estimates) {
        brt_run(&s->queue, (brt_call){OPERATION_take_reciprocal, .to = reciprocals,
                                      .given = f->ops->pivots(f->self)});
        brt_reduce(&s->queue, (brt_call){OPERATION_largest, .from = reciprocals}, s->check_sizes);
        brt_reduce(&s->queue, (brt_call){OPERATION_largest, .from = inverse},
                   s->check_sizes + batch);
    }
    const double epsilon = brt_limits_of(brt_factor_type(&f->spec))->epsilon;
    for (int m = 0; m < batch; m++) {
        const double backward = s->measures[m].relaxed_error;
        growth = estimates ? fmax(backward / epsilon, s->check_sizes[m] / s->check_sizes[batch + m])
                           : growth;
        s->check_sizes[m] = fmax(backward, epsilon * growth * growth / USUAL_SHARE);
    }
    return status;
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
    brt_run(&s->queue, (brt_call){OPERATION_pair_with_mirror,
                                  per_member(solver, s->matrix.values, solver->matrix.value_count),
                                  inverse, .to = products, .with.is_hermitian = form.is_hermitian});
    brt_run(&s->queue, (brt_call){OPERATION_fill, .to = ones, .with.a = 1});
    brt_find_residual(
        &matrix,
        &(brt_residual){.x = ones, .b = ones, .r = brt_work_vectors(solver, BRT_RESIDUAL, 1)},
        s->measures);
    for (int m = 0; m < solver->options.batch; m++) {
        s->measures[m].relaxed_error = fmax(s->measures[m].relaxed_error, s->check_sizes[m]);
    }
}

static void give(berth_solver *solver, brt_dense inverse, const int32_t *entries, void *callers,
                 int64_t count) {
    const brt_dense picked = per_member(solver, solver->factor.inverse.spare, count);
    if (callers) {
        brt_run(&solver->system.queue,
                (brt_call){OPERATION_pick, inverse, .to = picked, .on.indices = entries});
        brt_give_result(solver, brt_vector(picked.base, count * picked.batch), callers);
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
    if ((status = f->ops->invert(f->self, inverse, error)) ||
        (status = measure_growth(solver, inverse, error))) {
        return status;
    }
    if (brt_is_transformed(solver)) {
        brt_run(&s->queue, (brt_call){OPERATION_gather, inverse, .to = inverse,
                                      .on.weights = f->value_map.weights});
    }
    measure(solver, inverse);
    if ((status = brt_mend_unrefined(solver, error)) ||
        (status = brt_mend_inverse_columns(solver, job->diagonal, error))) {
        return status;
    }
    brt_measure_range(solver, inverse);
    give(solver, inverse, f->inverse.entry_of, job->values, solver->given);
    give(solver, inverse, s->matrix.diagonals, job->diagonal, solver->matrix.n);
    return brt_queue_status(&s->queue, error);
}

berth_status brt_select_inverse(berth_solver *solver, void *values, void *diagonal,
                                berth_error *error) {
    if (solver->matrix.n == 0) {
        return BERTH_OK;
    }
    return brt_find_unrefined(solver, attempt, &(inverse_job){values, diagonal}, WHAT, error);
}
