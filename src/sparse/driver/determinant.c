/* det A = ± Π dₖ / (det R det C), where the sign is that of the interchanges of LU's rows.
 *
 * N. J. Higham, "Accuracy and Stability of Numerical Algorithms", 2nd edition, SIAM, 2002,
 * section 14.6. */
#include "sparse/driver/steps.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <math.h>
#include <string.h>

#define WHAT "the determinant"
#define LOG_OF_TWO 0.693147180559945309417

/* The device multiplies so many pivots together, and the host the products. */
enum { PIVOTS_PER_PRODUCT = 64 };

typedef struct {
    brt_number mantissa;
    int64_t exponent;
} scaled_number;

/* It leaves the identity. */
static bool is_odd(int32_t *permutation, int32_t n) {
    bool odd = false;
    for (int32_t i = 0; i < n; i++) {
        for (int32_t j; (j = permutation[i]) != i; odd = !odd) {
            permutation[i] = permutation[j];
            permutation[j] = j;
        }
    }
    return odd;
}

/* A symmetric factor makes each interchange on both sides. */
static berth_status count_interchanges(const berth_solver *solver, bool *odd, berth_error *error) {
    const int32_t n = solver->matrix.n;
    const brt_factor *f = &solver->factor;
    const int32_t searched = solver->pivoting.is_on ? solver->symbolic.n : 0;
    int32_t *rows = BRT_NEW(int32_t, n);
    pivot_record *records = BRT_NEW(pivot_record, searched);
    const int32_t *order;
    berth_status status = rows && records ? BERTH_OK : brt_no_memory(error, WHAT);
    if (!status && searched > 0) {
        status = f->ops->read_pivots(f->self, records, &order, error);
    }
    if (!status) {
        for (int32_t j = 0; j < searched; j++) {
            rows[j] = records[j].other;
        }
        *odd = is_odd(rows, searched);
        memcpy(rows, solver->transform.row_of, (size_t)n * sizeof *rows);
        *odd ^= is_odd(rows, n);
    }
    brt_free(rows);
    brt_free(records);
    return status;
}

/* What multiplies the product of the pivots. */
static berth_status undo_transform(const berth_solver *solver, scaled_number *factor,
                                   berth_error *error) {
    const brt_transform *t = &solver->transform;
    *factor = (scaled_number){1, 0};
    for (int32_t u = 0; u < t->n; u++) {
        factor->exponent -= ilogb(t->row_scales[u]) + ilogb(t->column_scales[u]);
    }
    bool odd = false;
    const berth_status status =
        solver->factor.spec.is_lu ? count_interchanges(solver, &odd, error) : BERTH_OK;
    factor->mantissa = odd ? -1 : 1;
    return status;
}

/* Leaves `count` exponents for each matrix on the host, and after them all as many mantissas. */
static void multiply_pivots(berth_solver *solver, int64_t count, double *parts) {
    brt_system *s = &solver->system;
    const int batch = solver->options.batch;
    const bool is_own_factor = solver->options.method == BERTH_METHOD_TRIANGULAR;
    const brt_dense mantissas = brt_block_at(s->matrix.scratch, count * batch, count, 1, batch);
    brt_run(&s->queue,
            (brt_call){OPERATION_multiply_out,
                       .given = is_own_factor ? brt_vector(s->matrix.values, solver->matrix.entries)
                                              : solver->factor.ops->pivots(solver->factor.self),
                       .to = mantissas,
                       .on = {.diagonals = is_own_factor ? s->matrix.diagonals : NULL,
                              .work = s->matrix.scratch},
                       .with = {.a = solver->matrix.n, .terms = PIVOTS_PER_PRODUCT}});
    brt_get(&s->queue, s->matrix.scratch, 0, parts, brt_bytes(&s->queue, 2 * count * batch));
}

static berth_determinant join_parts(scaled_number product, berth_scalar type, const double *parts,
                                    int64_t exponents, int64_t mantissas, int64_t count) {
    for (int64_t k = 0; k < count; k++) {
        int exponent;
        product.mantissa *= brt_read_number(type, parts, mantissas + k);
        (void)frexp(brt_magnitude(product.mantissa), &exponent);
        product.mantissa *= ldexp(1, -exponent);
        product.exponent +=
            exponent + (int64_t) __real__ brt_read_number(type, parts, exponents + k);
    }
    const double size = brt_hypot(__real__ product.mantissa, __imag__ product.mantissa);
    return (berth_determinant){
        {__real__ product.mantissa / size, __imag__ product.mantissa / size + 0},
        log(2 * size) + (double)(product.exponent - 1) * LOG_OF_TWO};
}

static berth_status attempt(berth_solver *solver, void *job, berth_error *error) {
    berth_determinant *results = job;
    berth_status status = brt_make_unrefined_factor(solver, WHAT, error);
    if (status) {
        return status;
    }
    brt_measure_factor(solver);
    scaled_number factor;
    if ((status = brt_mend_unrefined(solver, error)) ||
        (status = undo_transform(solver, &factor, error))) {
        return status;
    }
    const int batch = solver->options.batch;
    const int64_t count = brt_divide_up(solver->matrix.n, PIVOTS_PER_PRODUCT);
    double *parts = BRT_NEW(double, brt_doubles(&solver->system.queue, 2 * count * batch));
    if (!parts) {
        return brt_no_memory(error, WHAT);
    }
    multiply_pivots(solver, count, parts);
    status = brt_queue_status(&solver->system.queue, error);
    for (int64_t member = 0; !status && member < batch; member++) {
        results[member] = join_parts(factor, brt_queue_type(&solver->system.queue), parts,
                                     member * count, (batch + member) * count, count);
    }
    brt_free(parts);
    return status;
}

berth_status brt_find_determinants(berth_solver *solver, berth_determinant *results,
                                   berth_error *error) {
    const int batch = solver->options.batch;
    for (int member = 0; member < batch; member++) {
        results[member] = (berth_determinant){{1, 0}, 0};
    }
    if (solver->matrix.n == 0) {
        return BERTH_OK;
    }
    berth_status failure = brt_start_unrefined(solver, WHAT, error);
    failure = failure ? failure : brt_recover(solver, attempt, results, error);
    berth_status status = failure;
    for (int member = 0; member < batch; member++) {
        berth_error cause;
        const berth_status own =
            failure ? failure : brt_judge_unrefined(solver, member, WHAT, &cause);
        if (own == BERTH_SINGULAR) {
            results[member] = (berth_determinant){{0, 0}, -INFINITY};
        } else if (own) {
            results[member] = (berth_determinant){{NAN, NAN}, NAN};
            status = status ? status : brt_pass_on(error, &cause);
        }
    }
    return status;
}
