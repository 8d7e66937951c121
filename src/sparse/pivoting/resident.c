/* Planning for chosen pivots, and what then lies on the device. */
#include "base/memory.h"
#include "sparse/accuracy.h"
#include "sparse/pivoting/pivoted.h"
#include "sparse/placement/budget.h"

#include <string.h>

/* A scaled pivot this small is taken for a zero that a better choice would avoid. Its replacement
 * is large enough for the growth from two in a row to leave some digits. */
#define LOST_PIVOT 1e-13
#define REPLACEMENT 2e-6

void brt_free_resident(brt_pivoted *self) {
    brt_resident *r = &self->resident;
    brt_row_sums_free(&r->value_map.sums);
    for (size_t i = 0; i < BRT_LENGTH(r->directions); i++) {
        brt_row_sums_free(&r->directions[i].product);
        brt_row_sums_free(&r->directions[i].into.sums);
        brt_row_sums_free(&r->directions[i].out_of.sums);
    }
    brt_krylov_free(&r->krylov);
    brt_machine_free(&r->krylov_machine);
    brt_machine_free(&r->machine);
    *r = (brt_resident){0};
    brt_engine_free(self->direct.engine);
    self->direct.engine = NULL;
    self->has_factor = false;
}

static void copy_table(brt_machine *machine, int32_t **table, int64_t count) {
    const int32_t *host = *table;
    if (host) {
        BRT_TABLE(machine, *table, count);
    }
    if (host && *table) {
        memcpy(*table, host, (size_t)count * sizeof *host);
    }
}

static void plan_matrix(brt_resident *r, const brt_stored_matrix *host) {
    brt_stored_matrix *m = &r->matrix;
    *m = *host;
    m->machine = &r->machine;
    if (r->machine.gpu) {
        copy_table(m->machine, &m->starts, m->n + INT64_C(1));
        copy_table(m->machine, &m->columns, m->entries);
        copy_table(m->machine, &m->diagonals, m->n);
        copy_table(m->machine, &m->sources, m->source_count);
        copy_table(m->machine, &m->mirrors, m->entries);
        brt_declare_space(m->machine, &m->values, m->entries);
    }
}

static void plan_directions(brt_pivoted *self) {
    brt_machine *machine = &self->resident.machine;
    brt_direction *plain = &self->resident.directions[0];
    brt_direction *transposed = &self->resident.directions[1];
    brt_plan_product(machine, brt_rows_of(&self->matrix), &plain->product);
    if (self->matrix.form.is_symmetric) {
        brt_plan_vector_maps(machine, &self->pivots, true, &plain->into, &plain->out_of);
        return;
    }
    brt_plan_vector_maps(machine, &self->pivots, true, &plain->into, &transposed->out_of);
    brt_plan_vector_maps(machine, &self->pivots, false, &transposed->into, &plain->out_of);
    brt_rows transpose = brt_transpose(&self->matrix);
    if (brt_machine_status(&self->host, NULL)) {
        brt_machine_lacks_memory(machine);
    } else {
        brt_plan_product(machine, transpose, &transposed->product);
    }
    brt_rows_free(&transpose);
}

static void plan_vectors(brt_pivoted *self) {
    brt_resident *r = &self->resident;
    int32_t n = self->matrix.n;
    double **vectors[] = {&r->b, &r->x, &r->earlier_x, &r->residual, &r->y};
    for (size_t i = 0; i < BRT_LENGTH(vectors); i++) {
        brt_declare_space(&r->machine, vectors[i], n);
    }
    brt_declare_space(&r->machine, &r->pivoted_values,
                      (self->direct.problem.is_lu ? 2 : 1) * (int64_t)self->pattern.entries);
    BRT_TABLE(&r->machine, r->random, n);
    for (int32_t u = 0; r->random && u < n; u++) {
        const brt_pivot *pivot = &self->pivots.of[u];
        r->random[u] = pivot->own == 0 && pivot->other == 0 ? 0 : brt_random_number(u);
    }
}

/* `elimination` is NULL if only its order is left. */
static berth_status plan_resident(brt_pivoted *self, const brt_elimination *elimination,
                                  berth_error *error) {
    brt_resident *r = &self->resident;
    brt_direct *direct = &self->direct;
    berth_status status =
        elimination ? brt_engine_plan(direct, BERTH_DOUBLE, elimination, &direct->engine, error)
                    : brt_replan(direct, BERTH_DOUBLE, &direct->engine, error);
    if (status) {
        return status;
    }
    brt_gpu *gpu = direct->place->gpu;
    brt_machine_start(&r->machine, gpu && brt_gpu_traits_of(gpu)->has_fp64 ? gpu : NULL,
                      direct->problem.threads);
    plan_matrix(r, &self->matrix);
    brt_plan_value_map(&r->machine, &self->matrix, &self->pivots, &self->pattern,
                       direct->shape.order, &r->value_map);
    plan_directions(self);
    plan_vectors(self);
    brt_needs *needs = &direct->engine->needs;
    *(r->machine.gpu ? &needs->device_bytes : &needs->host_bytes) += brt_machine_bytes(&r->machine);
    needs->host_bytes += brt_machine_bytes(&self->host);
    if ((status = brt_machine_status(&r->machine, error)) ||
        (status = brt_check_budget(direct->place, needs, error))) {
        brt_free_resident(self);
    }
    return status;
}

/* Only the first ordering may choose the device. */
static berth_status find_order(brt_pivoted *self, berth_error *error) {
    berth_solver *solver = self->solver;
    const int32_t *own = self->pivots.order          ? self->pivots.order
                         : self->stage == BRT_SCALED ? self->base_order
                                                     : NULL;
    bool is_automatic = solver->place.is_automatic;
    solver->place.is_automatic &= !self->is_placed;
    berth_status status = brt_direct_order(&self->direct, &solver->options,
                                           own ? own : solver->options.permutation, error);
    solver->place.is_automatic = is_automatic;
    self->is_placed |= !status;
    self->direct.ordering = own ? self->base_ordering : self->direct.ordering;
    self->base_ordering = self->direct.ordering;
    return status;
}

static berth_status arrange(brt_pivoted *self, berth_error *error) {
    brt_elimination *shape = &self->direct.shape;
    int32_t *arranged = BRT_NEW(int32_t, shape->n);
    berth_status status = arranged && brt_arrange_pivots(&self->pivots, shape->order, arranged)
                              ? BERTH_OK
                              : brt_no_memory(error, "the ordering");
    if (!status) {
        brt_elimination_free(shape);
        status =
            brt_eliminate(&self->pattern, arranged, self->direct.problem.threads, shape, error);
    }
    brt_free(arranged);
    return status;
}

berth_status brt_plan_pivots(brt_pivoted *self, berth_error *error) {
    brt_free_resident(self);
    brt_direct_free(&self->direct);
    brt_pattern_free(&self->pattern);
    self->direct = brt_direct_for(self->solver, &self->pattern);
    brt_problem *problem = &self->direct.problem;
    problem->is_lu = !self->matrix.form.is_symmetric;
    problem->precision = BERTH_DOUBLE;
    problem->right_hand_sides = 1;
    problem->rule = (brt_pivot_rule){.threshold = self->stage == BRT_SEARCHED ? 0 : LOST_PIVOT,
                                     .replacement = REPLACEMENT};
    berth_status status = brt_pivoted_pattern(&self->matrix, &self->pivots, &self->pattern, error);
    if (status || (status = find_order(self, error)) ||
        (self->stage == BRT_MATCHED && self->pivots.pairs > 0 && (status = arrange(self, error)))) {
        return status;
    }
    berth_error cause;
    if (plan_resident(self, &self->direct.shape, &cause) && brt_move_pivoted(self, false, &cause)) {
        return brt_pass_on(error, &cause);
    }
    return BERTH_OK;
}

berth_status brt_factor_resident(brt_pivoted *self, berth_error *error) {
    brt_resident *r = &self->resident;
    self->has_factor = self->is_checked = false;
    berth_status status = self->direct.engine ? BERTH_OK : plan_resident(self, NULL, error);
    brt_engine *engine = self->direct.engine;
    if (status || (status = brt_engine_reserve(engine, error)) ||
        (status = brt_machine_reserve(&r->machine, error))) {
        return status;
    }
    if (r->machine.gpu && !self->host_is_stale) {
        brt_import_vector(&r->machine, self->matrix.entries, brt_whole(self->matrix.values),
                          brt_whole(r->matrix.values));
    }
    brt_apply(&r->machine, &r->value_map, brt_whole(r->matrix.values),
              brt_whole(r->pivoted_values));
    r->directions[0].norm = r->directions[1].norm = 0;
    if ((status = brt_machine_status(&r->machine, error))) {
        return status;
    }
    berth_error cause;
    status = engine->backend->factor(engine->self, r->pivoted_values, &self->result, &cause);
    if (status == BERTH_NOT_FINITE) {
        /* The matrix is finite, so the scales of earlier values have made it overflow. */
        self->result = (brt_factor_result){0};
    } else if (status) {
        return brt_pass_on(error, &cause);
    }
    self->has_factor = self->result.first_not_finite < 0;
    return BERTH_OK;
}

berth_status brt_move_pivoted(brt_pivoted *self, bool factors, berth_error *cause) {
    berth_status status = cause->status;
    while (brt_should_leave(&self->solver->place, status)) {
        brt_free_resident(self);
        brt_leave_device(&self->solver->place, cause->message);
        status = factors ? brt_factor_resident(self, cause) : plan_resident(self, NULL, cause);
    }
    return status;
}

void brt_sweep_pivoted(brt_pivoted *self, bool transposed, brt_vector from) {
    brt_resident *r = &self->resident;
    const brt_engine *engine = self->direct.engine;
    brt_apply(&r->machine, &r->directions[transposed].into, from, brt_whole(r->y));
    if (!r->machine.failure.status) {
        const brt_columns one = {.stride = 1, .count = 1, .transposed = transposed};
        engine->backend->solve(engine->self, r->y, r->y, &one, &r->machine.failure);
    }
}
