/* Two triangles are first compared beside the norms of their rows. One large entry in each of two
 * rows then hides any difference between the small ones, on which the inverse may still depend.
 * So they are compared again in M = R A R, whose matched entries are one. */
#include "sparse/driver/steps.h"

#include "base/memory.h"
#include "sparse/solve/accuracy.h"

#define WHAT "a copy of the values"

typedef struct {
    const brt_matrix *matrix;
    berth_scalar type;
    const double *values;
    double limit;
} both_triangles;

static double size_at(const both_triangles *a, int32_t entry) {
    return brt_magnitude(brt_read_number(a->type, a->values, entry));
}

static double difference_at(const both_triangles *a, int32_t entry, bool is_diagonal) {
    const int64_t mirror = entry + (is_diagonal ? 0 : (int64_t)a->matrix->entries);
    const brt_number other = brt_read_number(a->type, a->values, mirror);
    return brt_magnitude(brt_read_number(a->type, a->values, entry) -
                         (a->matrix->is_hermitian ? brt_conjugate(other) : other));
}

/* No entry of M exceeds one, so without scales this finds every difference that may count. */
static bool find_difference(const both_triangles *a, const double *scales, int32_t *row,
                            int32_t *column) {
    const brt_pattern *lower = &a->matrix->triangle;
    for (int32_t j = 0; j < lower->n; j++) {
        for (int32_t k = lower->colptr[j]; k < lower->colptr[j + 1]; k++) {
            const int32_t i = lower->rows[k];
            const double difference = difference_at(a, k, i == j);
            if (difference > a->limit * size_at(a, k) &&
                (scales ? difference * scales[i] * scales[j] > a->limit
                        : difference > a->limit * sqrt(size_at(a, lower->colptr[i])) *
                                           sqrt(size_at(a, lower->colptr[j])))) {
                *row = i;
                *column = j;
                return true;
            }
        }
    }
    return false;
}

static berth_status compare(const berth_solver *solver, const both_triangles *a,
                            berth_error *error) {
    int32_t row;
    int32_t column;
    if (!find_difference(a, NULL, &row, &column)) {
        return BERTH_OK;
    }
    double *sizes = BRT_NEW(double, a->matrix->entries);
    if (!sizes) {
        return brt_no_memory(error, WHAT);
    }
    for (int32_t k = 0; k < a->matrix->entries; k++) {
        sizes[k] = size_at(a, k);
    }
    brt_transform transform;
    berth_status status = brt_choose_transform(a->matrix, sizes, BRT_MATCHED,
                                               solver->options.threads, &transform, error);
    if (!status && find_difference(a, transform.row_scales, &row, &column)) {
        status = brt_fail(error, BERTH_NOT_SYMMETRIC,
                          "the matrix is not %s: row %d, column %d differs from its mirror by more "
                          "than rounding once the matrix is scaled; lu takes any square matrix",
                          a->matrix->is_hermitian ? "Hermitian" : "symmetric", row + solver->base,
                          column + solver->base);
    }
    brt_transform_free(&transform);
    brt_free(sizes);
    return status;
}

berth_status brt_check_scaled_symmetry(berth_solver *solver, berth_error *error) {
    const brt_matrix *matrix = &solver->matrix;
    brt_system *s = &solver->system;
    if (solver->options.method != BERTH_METHOD_LDL || matrix->value_count == matrix->entries ||
        !s->has_values || s->is_symmetric_when_scaled) {
        return BERTH_OK;
    }
    const int batch = solver->options.batch;
    const int64_t length = brt_doubles(&s->queue, matrix->value_count);
    double *copy = s->queue.gpu ? BRT_NEW(double, batch *length) : NULL;
    if (s->queue.gpu && !copy) {
        return brt_no_memory(error, WHAT);
    }
    brt_get(&s->queue, s->matrix.values, 0, copy,
            copy ? batch * length * (int64_t)sizeof *copy : 0);
    both_triangles a = {matrix, brt_queue_type(&s->queue), copy ? copy : s->matrix.values,
                        brt_limits_of(brt_type_of(solver))->most_unrefined};
    berth_status status = brt_queue_status(&s->queue, error);
    for (int member = 0; !status && member < batch; member++, a.values += length) {
        status = brt_name_member(batch, member, compare(solver, &a, error), error);
    }
    brt_free(copy);
    s->is_symmetric_when_scaled = !status;
    return status;
}
