/* Checks of the caller's settings, data and cones. */
#include "conic/solver.h"

#include "base/memory.h"

#include <math.h>

/* Items are counted in 32 bits, with room to step past the end. */
enum { MOST_ITEMS = 1 << 30, MOST_LOOKBACK = 1000 };

berth_status brt_conic_check_settings(const berth_conic_settings *s, berth_error *error) {
#define RULE(field, holds, words) \
    { #field, s->field, holds, words }
    const struct {
        const char *name;
        double value;
        bool holds;
        const char *words;
    } rules[] = {
        RULE(max_iters, s->max_iters > 0, "positive"),
        RULE(eps_abs, s->eps_abs >= 0, "nonnegative and finite"),
        RULE(eps_rel, s->eps_rel >= 0, "nonnegative and finite"),
        RULE(eps_infeas, s->eps_infeas >= 0, "nonnegative and finite"),
        RULE(alpha, s->alpha > 0 && s->alpha < 2, "in (0, 2)"),
        RULE(time_limit_secs, s->time_limit_secs >= 0, "nonnegative and finite"),
        RULE(scale, s->scale > 0, "positive and finite"),
        RULE(rho_x, s->rho_x > 0, "positive and finite"),
        RULE(adaptive_diag_scale, (unsigned)s->adaptive_diag_scale <= 1, "0 or 1"),
        RULE(acceleration_lookback, (unsigned)s->acceleration_lookback <= MOST_LOOKBACK,
             "nonnegative and at most 1000"),
        RULE(acceleration_interval, s->acceleration_interval > 0, "positive"),
        RULE(acceleration_regularization, true, "finite"),
        RULE(acceleration_relaxation,
             s->acceleration_relaxation >= 0 && s->acceleration_relaxation <= 2, "in [0, 2]"),
    };
    for (size_t i = 0; i < BRT_LENGTH(rules); i++) {
        if (!rules[i].holds || !isfinite(rules[i].value)) {
            return brt_fail(error, BERTH_BAD_OPTION, "%s must be %s, not %g", rules[i].name,
                            rules[i].words, rules[i].value);
        }
    }
    return BERTH_OK;
}

berth_status brt_conic_check_vector(const double *vector, int32_t count, const char *name,
                                    berth_error *error) {
    if (!vector && count > 0) {
        return brt_fail(error, BERTH_NULL_POINTER, "%s is NULL", name);
    }
    for (int32_t i = 0; i < count; i++) {
        if (!isfinite(vector[i])) {
            return brt_fail(error, BERTH_NOT_FINITE, "%s[%d] is %s", name, i,
                            isnan(vector[i]) ? "NaN" : "infinite");
        }
    }
    return BERTH_OK;
}

static berth_status check_offsets(const berth_conic_matrix *matrix, const char *name,
                                  berth_error *error) {
    if (!matrix->p) {
        return brt_fail(error, BERTH_NULL_POINTER, "%s's offsets are NULL", name);
    }
    for (int32_t j = 0; j <= matrix->n; j++) {
        if (j ? matrix->p[j] < matrix->p[j - 1] : matrix->p[0] != 0) {
            return brt_fail(error, BERTH_BAD_INDEX,
                            "%s's offset %d is %d, but they start at 0 and never fall", name, j,
                            matrix->p[j]);
        }
    }
    return matrix->p[matrix->n] == 0 || (matrix->i && matrix->x)
               ? BERTH_OK
               : brt_fail(error, BERTH_NULL_POINTER, "%s's rows or values are NULL", name);
}

static berth_status check_matrix(const berth_conic_matrix *matrix, int32_t m, int32_t n,
                                 bool is_upper, berth_error *error) {
    const char *name = is_upper ? "P" : "A";
    if (matrix->m != m || matrix->n != n) {
        return brt_fail(error, BERTH_WRONG_SIZE, "%s has the shape %d x %d, not %d x %d", name,
                        matrix->m, matrix->n, m, n);
    }
    const berth_status status = check_offsets(matrix, name, error);
    for (int32_t j = 0; j < n && !status; j++) {
        for (int32_t at = matrix->p[j]; at < matrix->p[j + 1]; at++) {
            const int32_t i = matrix->i[at];
            if (i < 0 || i >= m) {
                return brt_fail(error, BERTH_BAD_INDEX,
                                "%s has the row %d in column %d, outside 0 to %d", name, i, j,
                                m - 1);
            }
            if (is_upper && i > j) {
                return brt_fail(error, BERTH_BAD_INDEX,
                                "P[%d, %d] is below the diagonal: give the upper triangle", i, j);
            }
            if (!isfinite(matrix->x[at])) {
                return brt_fail(error, BERTH_NOT_FINITE, "%s[%d, %d] is %s", name, i, j,
                                isnan(matrix->x[at]) ? "NaN" : "infinite");
            }
        }
    }
    return status;
}

berth_status brt_conic_check_data(const berth_conic_data *data, berth_error *error) {
    if (!data || !data->A) {
        return brt_fail(error, BERTH_NULL_POINTER, "%s is NULL", data ? "A" : "the data");
    }
    if (data->m < 0 || data->n <= 0 || (int64_t)data->m + data->n >= MOST_ITEMS) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "there are %d variables and %d rows, but there must be a variable, and "
                        "fewer than %d of both together",
                        data->n, data->m, MOST_ITEMS);
    }
    berth_status status;
    if ((status = check_matrix(data->A, data->m, data->n, false, error)) ||
        (data->P && (status = check_matrix(data->P, data->n, data->n, true, error))) ||
        (status = brt_conic_check_vector(data->b, data->m, "b", error))) {
        return status;
    }
    return brt_conic_check_vector(data->c, data->n, "c", error);
}

static berth_status bad_field(const char *name, double value, berth_error *error) {
    return brt_fail(error, BERTH_WRONG_SIZE, "Invalid value for cone field '%s': %g is negative",
                    name, value);
}

/* Adds the rows of second-order or semidefinite cones, as a double so that no sum overflows. */
static berth_status add_rows(const int32_t *sizes, int32_t count, bool is_psd, double *rows,
                             berth_error *error) {
    const char *name = is_psd ? "s" : "q";
    if (count > 0 && !sizes) {
        return brt_fail(error, BERTH_NULL_POINTER, "the cone's array %s is NULL", name);
    }
    for (int32_t i = 0; i < count; i++) {
        if (sizes[i] < 0) {
            return bad_field(name, sizes[i], error);
        }
        *rows += is_psd ? sizes[i] * (sizes[i] + 1.0) / 2 : sizes[i];
    }
    return BERTH_OK;
}

static berth_status check_parameters(const berth_conic_cone *cone, berth_error *error) {
    if ((cone->bsize > 1 && !(cone->bl && cone->bu)) || (cone->psize > 0 && !cone->p)) {
        return brt_fail(error, BERTH_NULL_POINTER, "the cone's array bl, bu or p is NULL");
    }
    for (int32_t i = 0; i < cone->bsize - 1; i++) {
        const double lower = cone->bl[i];
        const double upper = cone->bu[i];
        if (isnan(lower) || isnan(upper)) {
            return brt_fail(error, BERTH_NOT_FINITE, "the box's %s[%d] is NaN",
                            isnan(lower) ? "bl" : "bu", i);
        }
        if (lower > upper || lower == INFINITY || upper == -INFINITY) {
            return brt_fail(error, BERTH_BAD_OPTION,
                            "no number lies between the box's bl[%d] = %g and bu[%d] = %g", i,
                            lower, i, upper);
        }
    }
    for (int32_t i = 0; i < cone->psize; i++) {
        if (!(fabs(cone->p[i]) <= 1)) {
            return brt_fail(error, BERTH_BAD_OPTION,
                            "the power cone's exponent p[%d] is %g, outside -1 to 1", i,
                            cone->p[i]);
        }
    }
    return BERTH_OK;
}

berth_status brt_conic_check_cone(const berth_conic_cone *cone, int32_t m, berth_error *error) {
    if (!cone) {
        return brt_fail(error, BERTH_NULL_POINTER, "the cone is NULL");
    }
    if (cone->cssize) {
        return brt_fail(error, BERTH_UNSUPPORTED,
                        "Berth lacks the complex semidefinite cone 'cs': write each block X as the "
                        "real one [Re X, -Im X; Im X, Re X]");
    }
#define COUNT(field) \
    { #field, cone->field }
    const struct {
        const char *name;
        int32_t value;
    } counts[] = {COUNT(z),     COUNT(l),  COUNT(bsize), COUNT(qsize),
                  COUNT(ssize), COUNT(ep), COUNT(ed),    COUNT(psize)};
    for (size_t i = 0; i < BRT_LENGTH(counts); i++) {
        if (counts[i].value < 0) {
            return bad_field(counts[i].name, counts[i].value, error);
        }
    }
    double q = 0;
    double s = 0;
    berth_status status;
    if ((status = add_rows(cone->q, cone->qsize, false, &q, error)) ||
        (status = add_rows(cone->s, cone->ssize, true, &s, error))) {
        return status;
    }
    const double triples = 3 * ((double)cone->ep + cone->ed + cone->psize);
    const double rows = (double)cone->z + cone->l + cone->bsize + q + s + triples;
    if (rows != m) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "the cones have %.0f rows, but A has %d: z has %d, l %d, the box %d, q "
                        "%.0f, s %.0f, and ep, ed and p %.0f",
                        rows, m, cone->z, cone->l, cone->bsize, q, s, triples);
    }
    return check_parameters(cone, error);
}
