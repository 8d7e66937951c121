#include "sparse/analysis/transform/scaling.h"

#include "base/memory.h"

#include <math.h>

/* Logarithms are rounded to this many steps for a doubling. Their sums are then exact, and entries
 * of about one size tie, which shortens the matching's searches. */
#define STEPS 16

enum { MOST_PASSES = 40 };

bool brt_scaling_start(const brt_stored_matrix *matrix, brt_scaling *scaling) {
    *scaling = (brt_scaling){matrix, BRT_NEW(double, matrix->entries),
                             BRT_NEW_ZEROED(double, matrix->n), BRT_NEW_ZEROED(double, matrix->n)};
    for (int32_t k = 0; scaling->entries && k < matrix->entries; k++) {
        double size = fabs(matrix->values[k]);
        scaling->entries[k] = size > 0 ? rint(STEPS * log2(size)) / STEPS : -INFINITY;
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
    const brt_stored_matrix *a = s->matrix;
    double distance = 0;
    for (int32_t j = 0; j < a->n; j++) {
        largest[j] = -INFINITY;
    }
    for (int32_t i = 0; i < a->n; i++) {
        double in_row = -INFINITY;
        for (int32_t k = a->starts[i]; k < a->starts[i + 1]; k++) {
            int32_t j = a->columns[k];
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

bool brt_equilibrate(brt_scaling *scaling, bool from_diagonal) {
    const brt_stored_matrix *a = scaling->matrix;
    double *largest = BRT_NEW(double, a->n);
    if (!largest) {
        return false;
    }
    for (int32_t i = 0; i < a->n; i++) {
        scaling->rows[i] = scaling->columns[i] =
            from_diagonal ? -scaling->entries[a->diagonals[i]] / 2 : 0;
    }
    for (int pass = 0; pass < MOST_PASSES && balance(scaling, largest) > 1;) {
        pass++;
    }
    brt_free(largest);
    return true;
}
