/* Equilibration: divide each row and column by the square root of its largest entry, and repeat.
 * D. Ruiz, "A scaling algorithm to equilibrate both rows and columns norms in matrices", Rutherford
 * Appleton Laboratory report RAL-TR-2001-034, 2001. */
#include "sparse/analysis/transform/scaling.h"

#include "base/memory.h"
#include "os/cancel.h"

#include <math.h>

/* Logarithms are rounded to this many steps for a doubling. Their sums are then exact, and entries
 * of about one size tie, which shortens the matching's searches. */
#define STEPS 16

enum { MOST_PASSES = 40 };

bool brt_scaling_start(const brt_matrix *matrix, const double *values, const double *prior,
                       brt_scaling *scaling) {
    const brt_csr *rows = &matrix->rows;
    *scaling = (brt_scaling){matrix, BRT_NEW(double, rows->entries),
                             BRT_NEW_ZEROED(double, rows->n), BRT_NEW_ZEROED(double, rows->n)};
    for (int32_t i = 0; scaling->entries && i < rows->n; i++) {
        for (int32_t k = rows->rowptr[i]; k < rows->rowptr[i + 1]; k++) {
            const double size =
                fabs(values[brt_value_index(rows, k)]) * prior[i] * prior[rows->columns[k]];
            scaling->entries[k] = size > 0 ? rint(STEPS * log2(size)) / STEPS : -INFINITY;
        }
    }
    return scaling->entries && scaling->rows && scaling->columns;
}

void brt_scaling_free(brt_scaling *scaling) {
    brt_free(scaling->entries);
    brt_free(scaling->rows);
    brt_free(scaling->columns);
}

/* Returns how far the line's largest entry was from one. */
static double take_half(double *scale, double largest) {
    if (isinf(largest)) {
        return 0;
    }
    *scale -= largest / 2;
    return fabs(largest);
}

/* One pass of Ruiz's method. `largest` is work space for the columns. */
static double balance(brt_scaling *s, double *largest) {
    const brt_matrix *a = s->matrix;
    double distance = 0;
    for (int32_t j = 0; j < a->n; j++) {
        largest[j] = -INFINITY;
    }
    for (int32_t i = 0; i < a->n; i++) {
        double in_row = -INFINITY;
        for (int32_t k = a->rows.rowptr[i]; k < a->rows.rowptr[i + 1]; k++) {
            int32_t j = a->rows.columns[k];
            double size = s->entries[k] + (s->rows[i] + s->columns[j]);
            in_row = size > in_row ? size : in_row;
            largest[j] = size > largest[j] ? size : largest[j];
        }
        distance = fmax(distance, take_half(&s->rows[i], in_row));
    }
    for (int32_t j = 0; j < a->n; j++) {
        distance = fmax(distance, take_half(&s->columns[j], largest[j]));
    }
    return distance;
}

berth_status brt_equilibrate(brt_scaling *scaling, bool from_diagonal, berth_error *error) {
    const brt_matrix *a = scaling->matrix;
    double *largest = BRT_NEW(double, a->n);
    if (!largest) {
        return brt_no_memory(error, "the scaling");
    }
    for (int32_t i = 0; i < a->n; i++) {
        scaling->rows[i] = scaling->columns[i] =
            from_diagonal ? -scaling->entries[brt_diagonal_entry(a, i)] / 2 : 0;
    }
    int passes = 0;
    while (passes < MOST_PASSES && !brt_is_cancelled() && balance(scaling, largest) > 1) {
        passes++;
    }
    brt_free(largest);
    return brt_is_cancelled() ? brt_stopped(error, "the scaling") : BERTH_OK;
}
