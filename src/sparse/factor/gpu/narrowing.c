/* The factor on a card without doubles. Values and vectors stay on the host, and pass to the card's
 * factor as floats, scaled by powers of two into their range.
 *
 * A. Buttari, J. Dongarra, J. Kurzak, P. Luszczek and S. Tomov, "Using mixed precision for
 * sparse matrix computations to enhance the performance while achieving 64-bit accuracy", ACM
 * Trans. Math. Softw. 34(4), 2008, article 17. */
#include "sparse/factor/gpu/plan.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <float.h>
#include <math.h>

typedef struct {
    brt_factor_spec spec;
    void *card; /* the GPU's factor, whose arrays of doubles hold floats */
    const double *values;
    const double *row_norms;

    berth_error failure;
    brt_arena on_card;
    float *card_values;
    float *card_norms;
    float *card_vectors;

    brt_arena on_host;
    double *scales; /* of each unknown's row and column */
    double *sizes;  /* what each vector was divided by on its way to the card */
    float *floats;
} narrowed;

static int64_t value_sets(const brt_factor_spec *spec) {
    return (int64_t)brt_sides_of(spec) * spec->batch;
}

static int64_t parts_of(const brt_factor_spec *spec) {
    return brt_components(brt_factor_type(spec));
}

static void destroy(void *state) {
    narrowed *self = state;
    if (self->card) {
        brt_gpu_factor_ops.destroy(self->card);
    }
    brt_arena_free(&self->on_card);
    brt_arena_free(&self->on_host);
    brt_free(self);
}

static void declare_arrays(narrowed *self) {
    const int64_t unknowns = (int64_t)self->spec.batch * self->spec.pattern->n;
    const int64_t values =
        value_sets(&self->spec) * self->spec.pattern->entries * parts_of(&self->spec);
    const int64_t vectors = unknowns * self->spec.columns * parts_of(&self->spec);
    self->on_card = (brt_arena){.gpu = self->spec.gpu, .failure = &self->failure};
    self->on_host = (brt_arena){.failure = &self->failure};
    BRT_DECLARE(&self->on_card, BRT_SPACE, self->card_values, values);
    BRT_DECLARE(&self->on_card, BRT_SPACE, self->card_norms, unknowns);
    BRT_DECLARE(&self->on_card, BRT_SPACE, self->card_vectors, vectors);
    BRT_DECLARE(&self->on_host, BRT_SPACE, self->scales, unknowns);
    BRT_DECLARE(&self->on_host, BRT_SPACE, self->sizes,
                (int64_t)self->spec.batch * self->spec.columns);
    BRT_DECLARE(&self->on_host, BRT_SPACE, self->floats, brt_max(values + unknowns, vectors));
}

static berth_status plan(const brt_factor_spec *spec, const brt_symbolic *symbolic, void **state,
                         brt_needs *needs, berth_error *error) {
    narrowed *self = BRT_NEW_ZEROED(narrowed, 1);
    if (!self) {
        return brt_no_memory(error, "the GPU's plan");
    }
    self->spec = *spec;
    declare_arrays(self);
    brt_factor_spec card = *spec;
    card.value_stride = spec->pattern->entries;
    card.other_bytes += brt_arena_bytes(&self->on_card);
    const berth_status status =
        self->failure.status ? brt_no_memory(error, "the GPU's plan")
                             : brt_gpu_factor_ops.plan(&card, symbolic, &self->card, needs, error);
    if (status) {
        destroy(self);
        return status;
    }
    brt_add_needs(needs, &self->on_card);
    brt_add_needs(needs, &self->on_host);
    *state = self;
    return BERTH_OK;
}

static berth_status reserve(void *state, const double *values, const double *row_norms,
                            berth_error *error) {
    narrowed *self = state;
    self->values = values;
    self->row_norms = row_norms;
    berth_status status = brt_arena_reserve(&self->on_host, error);
    status = status ? status : brt_arena_reserve(&self->on_card, error);
    return status ? status
                  : brt_gpu_factor_ops.reserve(self->card, (void *)self->card_values,
                                               (void *)self->card_norms, error);
}

static double power_of_two_near(double size) {
    return isnormal(size) ? ldexp(1, ilogb(size)) : 1;
}

/* Regularisation is in the matrix's own units, and a transformed matrix comes scaled. False if a
 * value is then too large for a float. */
static bool narrow_values(const narrowed *self, int64_t set, float *floats, float *norms) {
    const brt_pattern *pattern = self->spec.pattern;
    const bool may_scale = self->spec.rule.shift == 0 && self->spec.rule.replacement == 0;
    const int64_t first = set / brt_sides_of(&self->spec) * pattern->n;
    const int64_t parts = parts_of(&self->spec);
    const double *values = self->values + set * self->spec.value_stride * parts;
    double *scales = self->scales + first;
    for (int32_t j = 0; j < pattern->n; j++) {
        const double norm = self->row_norms[(self->spec.is_lu ? 0 : first) + j];
        scales[j] = may_scale ? 1 / power_of_two_near(sqrt(norm)) : 1;
        norms[first + j] = (float)(norm * scales[j] * scales[j]);
        if (!may_scale && norm > FLT_MAX / 2 && isfinite(norm)) {
            return false;
        }
    }
    for (int32_t j = 0; j < pattern->n; j++) {
        for (int64_t k = pattern->colptr[j] * parts; k < pattern->colptr[j + 1] * parts; k++) {
            floats[k] = (float)(values[k] * scales[j] * scales[pattern->rows[k / parts]]);
        }
    }
    return true;
}

static berth_status factor(void *state, brt_pivot_stats *stats, berth_error *error) {
    const narrowed *self = state;
    const brt_factor_spec *spec = &self->spec;
    const int64_t entries = spec->pattern->entries * parts_of(spec);
    float *norms = self->floats + value_sets(spec) * entries;
    for (int set = 0; set < value_sets(spec); set++) {
        if (!narrow_values(self, set, self->floats + set * entries, norms)) {
            brt_describe(error, BERTH_NOT_FINITE,
                         "the values are too large for %s, which has only single precision",
                         brt_gpu_traits_of(spec->gpu)->spelling);
            return brt_name_member(spec->batch, set / brt_sides_of(spec), BERTH_NOT_FINITE, error);
        }
    }
    const int64_t number = sizeof(float);
    berth_status status = brt_gpu_upload(spec->gpu, self->card_values, 0, self->floats,
                                         value_sets(spec) * entries * number, error);
    if (!status) {
        status = brt_gpu_upload(spec->gpu, self->card_norms, 0, norms,
                                (int64_t)spec->batch * spec->pattern->n * number, error);
    }
    return status ? status : brt_gpu_factor_ops.factor(self->card, stats, error);
}

static berth_status solve(void *state, brt_op op, brt_dense b, brt_dense x, berth_error *error) {
    const narrowed *self = state;
    const int64_t parts = parts_of(&self->spec);
    const int64_t n = b.rows * parts;
    const int vectors = b.cols * b.batch;
    for (int v = 0; v < vectors; v++) {
        const double *from = b.base + brt_vector_of(b, v).at.offset * parts;
        const double *scales = self->scales + v / b.cols * b.rows;
        double largest = 0;
        for (int64_t i = 0; i < n; i++) {
            largest = fmax(largest, fabs(from[i] * scales[i / parts]));
        }
        self->sizes[v] = power_of_two_near(largest);
        for (int64_t i = 0; i < n; i++) {
            self->floats[v * n + i] = (float)(from[i] * scales[i / parts] / self->sizes[v]);
        }
    }
    brt_gpu *gpu = self->spec.gpu;
    const brt_dense block = brt_block_at((void *)self->card_vectors, 0, b.rows, b.cols, b.batch);
    const int64_t bytes = vectors * n * (int64_t)sizeof(float);
    berth_status status = brt_gpu_upload(gpu, block.base, 0, self->floats, bytes, error);
    status = status ? status : brt_gpu_factor_ops.solve(self->card, op, block, block, error);
    status = status ? status : brt_gpu_download(gpu, block.base, 0, self->floats, bytes, error);
    for (int v = 0; v < vectors && !status; v++) {
        double *to = x.base + brt_vector_of(x, v).at.offset * parts;
        for (int64_t i = 0; i < n; i++) {
            to[i] = self->floats[v * n + i] * self->sizes[v] *
                    self->scales[v / b.cols * b.rows + i / parts];
        }
    }
    return status;
}

static berth_status read_pivots(void *state, pivot_record *records, const int32_t **order,
                                berth_error *error) {
    return brt_gpu_factor_ops.read_pivots(((narrowed *)state)->card, records, order, error);
}

const brt_factor_ops brt_narrowed_factor_ops = {
    plan, reserve, factor, solve, NULL, destroy, brt_gpu_should_merge, .read_pivots = read_pivots};
