/* Taking values, and going through the stages until a factor passes its check. */
#include "base/memory.h"
#include "sparse/accuracy.h"
#include "sparse/arrays.h"
#include "sparse/pivoting/pivoted.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

berth_status brt_pivoted_start(berth_solver *solver, const berth_matrix *matrix, bool is_symmetric,
                               brt_pivoted *self, berth_error *error) {
    *self = (brt_pivoted){.solver = solver, .backward_error = NAN};
    if (solver->options.precision == BERTH_SINGLE) {
        brt_log(BERTH_LOG_WARNING, "a pivoted factor is always in double precision");
    }
    brt_machine_start(&self->host, NULL, solver->options.threads);
    berth_status status = brt_store_matrix(
        &self->host, matrix, (brt_matrix_form){.is_symmetric = is_symmetric}, &self->matrix, error);
    return status ? status : brt_machine_reserve(&self->host, error);
}

void brt_pivoted_free(brt_pivoted *self) {
    brt_free_resident(self);
    brt_direct_free(&self->direct);
    brt_pattern_free(&self->pattern);
    brt_pivots_free(&self->pivots);
    brt_machine_free(&self->host);
    brt_free(self->base_order);
    brt_free(self->kept_b);
}

/* Refinement multiplies the error by I - F⁻¹M, where F is what the factor stands for. If that makes
 * a random error vanish, its eigenvalues are below one. No matrix between F and M is then singular,
 * so the two have one inertia. */
static berth_status check_factor(brt_pivoted *self, berth_error *error) {
    brt_resident *r = &self->resident;
    brt_machine *machine = &r->machine;
    const brt_direction *plain = &r->directions[0];
    const brt_vector left = brt_whole(r->earlier_x);
    int32_t n = self->matrix.n;
    brt_scale_add(machine, n, 1, brt_whole(r->random), 0, left);
    double size = INFINITY;
    for (int step = 0; step < BRT_CHECK_STEPS && size > BRT_CHECK_TARGET; step++) {
        brt_apply(machine, &plain->out_of, left, brt_whole(r->x));
        brt_multiply(machine, &plain->product, r->matrix.values, brt_whole(r->x),
                     brt_whole(r->residual));
        brt_sweep_pivoted(self, false, brt_whole(r->residual));
        brt_scale_add(machine, n, -1, brt_whole(r->y), 1, left);
        double before = size;
        size = brt_largest(machine, n, left);
        if (!(size < before / 2)) {
            break;
        }
    }
    brt_log(BERTH_LOG_DETAIL,
            "pivoting: with %d pairs and %" PRId64
            " lost pivots, refinement leaves %.1e of an error",
            self->pivots.pairs, brt_lost_pivots(self), size);
    self->is_checked = size <= BRT_CHECK_TARGET && self->result.perturbed == 0;
    return brt_machine_status(machine, error);
}

static berth_status factor_and_check(brt_pivoted *self, bool always_checks, berth_error *error) {
    berth_error cause;
    for (;;) {
        berth_status status = brt_factor_resident(self, &cause);
        if (!status && self->has_factor && (always_checks || brt_lost_pivots(self) > 0)) {
            status = check_factor(self, &cause);
        }
        if (!status) {
            return BERTH_OK;
        }
        if (brt_move_pivoted(self, false, &cause)) {
            self->has_factor = false;
            return brt_pass_on(error, &cause);
        }
    }
}

static bool has_whole_diagonal(const brt_stored_matrix *a) {
    bool is_whole = true;
    for (int32_t i = 0; i < a->n; i++) {
        is_whole &= a->values[a->diagonals[i]] != 0;
    }
    return is_whole;
}

static berth_status take_pivots(brt_pivoted *self, brt_pivot_stage stage, brt_pivots *pivots,
                                berth_error *error) {
    brt_pivots_free(&self->pivots);
    self->pivots = *pivots;
    self->stage = stage;
    self->pivots_are_fresh = true;
    berth_status status = brt_plan_pivots(self, error);
    self->stage = status ? BRT_UNCHOSEN : stage;
    return status;
}

static berth_status choose_by_entries(brt_pivoted *self, brt_pivot_stage stage,
                                      berth_error *error) {
    brt_pivots pivots;
    if (!(stage == BRT_SCALED ? brt_scaled_pivots : brt_matched_pivots)(&self->matrix, &pivots)) {
        brt_pivots_free(&pivots);
        return brt_no_memory(error, "the choice of pivots");
    }
    return take_pivots(self, stage, &pivots, error);
}

/* Leaves the stage as it was if the search would take too long. */
static berth_status choose_by_search(brt_pivoted *self, berth_error *error) {
    brt_pivots start = self->pivots;
    if (self->search_scales) {
        start.row_scales = start.column_scales = self->search_scales;
    }
    const brt_pivot_search search = {&self->matrix, &start, &self->pattern,
                                     self->direct.shape.order, self->direct.problem.progress};
    brt_pivots found;
    berth_status status = brt_search_pivots(&search, &found, error);
    return status || !found.order ? status : take_pivots(self, BRT_SEARCHED, &found, error);
}

static berth_status refresh_host(brt_pivoted *self, berth_error *error) {
    brt_resident *r = &self->resident;
    if (self->host_is_stale) {
        brt_export_vector(&r->machine, self->matrix.entries, brt_whole(r->matrix.values),
                          brt_whole(self->matrix.values));
    }
    berth_status status = brt_machine_status(&r->machine, error);
    self->host_is_stale &= status != BERTH_OK;
    return status;
}

static berth_status judge_factor(const brt_pivoted *self, berth_error *error) {
    return self->has_factor
               ? BERTH_OK
               : brt_fail(error, BERTH_FAILED_PIVOT,
                          "the pivot of column %d is not finite, even after scaling and pivoting",
                          self->result.first_not_finite + self->matrix.base);
}

static bool may_search(const brt_pivoted *self) {
    return self->solver->options.pivoting != BERTH_PIVOTING_NEVER;
}

/* From a factor with fresh pivots that failed its check. */
static berth_status go_on(brt_pivoted *self, berth_error *error) {
    berth_status status = refresh_host(self, error);
    while (!status && !self->is_checked && self->stage != BRT_SEARCHED && may_search(self)) {
        brt_pivot_stage failed = self->stage;
        brt_log(BERTH_LOG_DETAIL, "pivoting: %s was not enough",
                failed == BRT_SCALED ? "scaling" : "matching");
        status = failed == BRT_SCALED ? choose_by_entries(self, BRT_MATCHED, error)
                                      : choose_by_search(self, error);
        if (!status && self->stage == failed) {
            brt_log(BERTH_LOG_DETAIL, "pivoting: a search would take too long");
            break;
        }
        status = status ? status : factor_and_check(self, true, error);
    }
    return status ? status : judge_factor(self, error);
}

static berth_status choose_first(brt_pivoted *self, berth_error *error) {
    bool scaling_may_do =
        self->base_order && self->stage <= BRT_SCALED && has_whole_diagonal(&self->matrix);
    return choose_by_entries(self, scaling_may_do ? BRT_SCALED : BRT_MATCHED, error);
}

berth_status brt_pivot_afresh(brt_pivoted *self, berth_error *error) {
    berth_status status;
    if ((status = refresh_host(self, error)) || (status = choose_first(self, error)) ||
        (status = factor_and_check(self, true, error))) {
        return status;
    }
    return go_on(self, error);
}

/* A refactorisation by LU is checked only once it loses a pivot or a solve falls short. */
static berth_status factor_values(brt_pivoted *self, bool are_analysed, berth_error *error) {
    self->pivots_are_fresh = are_analysed;
    if (self->matrix.n == 0) {
        self->has_factor = self->is_checked = true;
        return BERTH_OK;
    }
    if (self->stage == BRT_UNCHOSEN || self->pivots.dropped > 0) {
        return brt_pivot_afresh(self, error);
    }
    bool always_checks = self->matrix.form.is_symmetric || !self->resident.machine.is_reserved;
    berth_status status = factor_and_check(self, always_checks, error);
    if (status || self->is_checked ||
        (self->has_factor && !always_checks && brt_lost_pivots(self) == 0)) {
        return status;
    }
    return are_analysed || !may_search(self) ? go_on(self, error) : brt_pivot_afresh(self, error);
}

typedef berth_status taker(const brt_stored_matrix *stored, const double *array,
                           berth_error *error);

/* A device's array stays there, once the matrix has a place beside it. */
static berth_status take(brt_pivoted *self, taker *into, const double *array, int32_t count,
                         berth_error *error) {
    brt_gpu_api api;
    brt_resident *r = &self->resident;
    if (!array || !brt_is_device_array(array, &api)) {
        return into(&self->matrix, array, error);
    }
    if (r->machine.is_reserved) {
        self->host_is_stale = true;
        return into(&r->matrix, array, error);
    }
    double *fetched = BRT_NEW(double, count);
    berth_status status = fetched ? brt_fetch(self->solver->place.gpu, array, 0, fetched,
                                              count * (int64_t)sizeof *array, error)
                                  : brt_no_memory(error, "a copy of the values");
    status = status ? status : into(&self->matrix, fetched, error);
    brt_free(fetched);
    return status;
}

/* It tells the values of the analysis from others, to spare a second matching of the same. */
static uint64_t fingerprint(const brt_stored_matrix *a) {
    uint64_t sum = 0;
    for (int32_t k = 0; k < a->entries; k++) {
        uint64_t bits;
        memcpy(&bits, &a->values[k], sizeof bits);
        sum += brt_scramble(bits + (uint64_t)k);
    }
    return sum;
}

berth_status brt_pivoted_analyse(brt_pivoted *self, const double *values, berth_error *error) {
    if (!values || self->matrix.n == 0 ||
        take(self, brt_take_values, values, self->matrix.given, NULL) ||
        brt_largest(&self->host, self->matrix.entries, brt_whole(self->matrix.values)) == 0) {
        return BERTH_OK;
    }
    self->analysed_values = fingerprint(&self->matrix);
    return choose_first(self, error);
}

berth_status brt_pivoted_factor(brt_pivoted *self, const double *values, berth_error *error) {
    self->has_factor = self->host_is_stale = false;
    berth_status status = take(self, brt_take_values, values, self->matrix.given, error);
    if (status) {
        return status;
    }
    bool is_first = !self->resident.machine.is_reserved && self->stage == BRT_MATCHED;
    return factor_values(self, is_first && fingerprint(&self->matrix) == self->analysed_values,
                         error);
}

berth_status brt_pivoted_refactor_diagonal(brt_pivoted *self, const double *diagonal,
                                           berth_error *error) {
    brt_gpu_api api;
    self->has_factor = false;
    berth_status status =
        diagonal && brt_is_device_array(diagonal, &api) ? BERTH_OK : refresh_host(self, error);
    if (status || (status = take(self, brt_take_diagonal, diagonal, self->matrix.n, error))) {
        return status;
    }
    return factor_values(self, false, error);
}

berth_status brt_pivoted_inertia(const brt_pivoted *self, int64_t inertia[3], berth_error *error) {
    if (!self->has_factor) {
        return brt_lacks_factor(error);
    }
    /* A dropped unknown leaves a zero, which the back end makes positive. */
    int64_t dropped = self->pivots.dropped;
    const int64_t factored[3] = {self->result.positive - dropped, self->result.negative,
                                 self->result.perturbed + dropped};
    bool takes_search = !self->is_checked && self->stage == BRT_SEARCHED;
    memcpy(inertia, takes_search ? self->pivots.inertia : factored, sizeof factored);
    return self->is_checked || inertia[2] > 0 ? BERTH_OK : brt_doubt_inertia(error);
}

void brt_pivoted_describe(const brt_pivoted *self, berth_statistics *statistics) {
    if (self->stage != BRT_UNCHOSEN) {
        brt_direct_describe(&self->direct, statistics);
    }
    if (self->has_factor) {
        statistics->perturbed_pivots = brt_lost_pivots(self);
        statistics->inertia_certain =
            self->matrix.form.is_symmetric && self->is_checked && self->pivots.dropped == 0;
    }
    statistics->pivoted = true;
    statistics->pivot_pairs = self->pivots.pairs;
    statistics->refinement_steps = self->steps;
    statistics->backward_error = self->backward_error;
}
