/* Taking the caller's values into a stored matrix, and naming those that will not do. */
#include "sparse/iterative/stored.h"

#include "base/error.h"
#include "sparse/matrix/pattern.h"

#include <float.h>
#include <math.h>

/* A pivot this small beside the entry that it came from is rounding error. */
#define LOST_PIVOT (2 * DBL_EPSILON)

static int32_t index_at(const brt_stored_matrix *m, const int32_t *table, int64_t at) {
    int32_t index = 0;
    brt_get(m->machine, table, at * (int64_t)sizeof index, &index, sizeof index);
    return index;
}

static double value_at(const brt_stored_matrix *m, const double *values, int64_t at) {
    double value = 0;
    brt_get(m->machine, values, at * (int64_t)sizeof value, &value, sizeof value);
    return value;
}

int32_t brt_row_of(const brt_stored_matrix *stored, int32_t entry) {
    int32_t first = 0;
    for (int32_t end = stored->n; end - first > 1;) {
        const int32_t middle = first + (end - first) / 2;
        *(index_at(stored, stored->starts, middle) <= entry ? &first : &end) = middle;
    }
    return first;
}

static berth_status check_finite(const brt_stored_matrix *m, berth_error *error) {
    const int32_t entry = brt_first_not_finite(m->machine, m->entries, brt_vector_at(m->values, 0));
    if (entry < 0) {
        return brt_machine_status(m->machine, error);
    }
    const int32_t row = brt_row_of(m, entry);
    const int32_t column = index_at(m, m->columns, entry);
    const bool is_mirror = m->given_triangle == (row < column ? BERTH_LOWER : BERTH_UPPER);
    const bool is_nan = isnan(value_at(m, m->values, entry));
    const berth_status status = brt_machine_status(m->machine, error);
    return status ? status
                  : brt_fail(error, BERTH_NOT_FINITE, "the value at row %d, column %d is %s",
                             (is_mirror ? column : row) + m->base,
                             (is_mirror ? row : column) + m->base, is_nan ? "NaN" : "infinite");
}

static berth_status check_symmetry(const brt_stored_matrix *m, berth_error *error) {
    const int32_t entry = brt_find(
        m->machine, &(brt_work){.operation = OPERATION_first_asymmetric,
                                .on = {.values = m->values, .places = m->mirrors},
                                .with = {.a = BRT_SYMMETRY_TOLERANCE, .count = m->entries}});
    if (entry < 0) {
        return brt_machine_status(m->machine, error);
    }
    const int32_t row = brt_row_of(m, entry) + m->base;
    const int32_t column = index_at(m, m->columns, entry) + m->base;
    const double upper = value_at(m, m->values, entry);
    const double lower = value_at(m, m->values, index_at(m, m->mirrors, entry));
    const berth_status status = brt_machine_status(m->machine, error);
    return status ? status
                  : brt_fail(error, BERTH_NOT_SYMMETRIC,
                             "the matrix is not symmetric: row %d, column %d holds %.16g, but row "
                             "%d, column %d holds %.16g; gmres and ilu0 take any square matrix",
                             column, row, lower, row, column, upper);
}

static const double *resident(const brt_stored_matrix *m, const double *array, int32_t count) {
    if (brt_is_resident(m->machine, array)) {
        return array;
    }
    brt_put(m->machine, m->staged, 0, array, count * (int64_t)sizeof *array);
    return m->staged;
}

berth_status brt_take_values(const brt_stored_matrix *stored, const double *values,
                             berth_error *error) {
    brt_run(stored->machine, &(brt_work){.operation = OPERATION_take_values,
                                         .on = {.places = stored->sources,
                                                .from = resident(stored, values, stored->given),
                                                .to = stored->values},
                                         .with.count = stored->entries});
    const berth_status status = check_finite(stored, error);
    return status || !stored->mirrors ? status : check_symmetry(stored, error);
}

berth_status brt_take_diagonal(const brt_stored_matrix *stored, const double *diagonal,
                               berth_error *error) {
    brt_run(stored->machine, &(brt_work){.operation = OPERATION_take_diagonal,
                                         .on = {.diagonals = stored->diagonals,
                                                .from = resident(stored, diagonal, stored->n),
                                                .to = stored->values},
                                         .with.count = stored->n});
    return check_finite(stored, error);
}

int32_t brt_find_bad_pivot(const brt_stored_matrix *stored, const double *values,
                           bool must_be_positive, double *pivot) {
    const int32_t row = brt_find(
        stored->machine,
        &(brt_work){
            .operation = OPERATION_first_bad_pivot,
            .on = {.diagonals = stored->diagonals, .values = stored->values, .from = values},
            .with = {.a = LOST_PIVOT,
                     .count = stored->n,
                     .mode = must_be_positive ? MODE_POSITIVE : MODE_PLAIN}});
    *pivot = row < 0 ? 0 : value_at(stored, values, index_at(stored, stored->diagonals, row));
    return row;
}
