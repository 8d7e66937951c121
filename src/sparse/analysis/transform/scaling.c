/* Equilibration: divide each row and column by the square root of its largest entry, and repeat.
 * D. Ruiz, "A scaling algorithm to equilibrate both rows and columns norms in matrices", Rutherford
 * Appleton Laboratory report RAL-TR-2001-034, 2001. */
#include "sparse/analysis/transform/scaling.h"

#include "base/memory.h"
#include "os/cancel.h"
#include "os/pool.h"

#include <math.h>
#include <string.h>

/* Logarithms are rounded to this many steps for a doubling. Their sums are then exact, and entries
 * of about one size tie, which shortens the matching's searches. */
#define STEPS 16

enum { MOST_PASSES = 40, ROWS_PER_TASK = 1024 };

/* A parabola gives log₂ of the significand to within an eighth of a step. */
static float rounded_log2(double size) {
    const bool is_tiny = size < 0x1p-900;
    const double normal = is_tiny ? size * 0x1p200 : size;
    uint64_t bits;
    memcpy(&bits, &normal, sizeof bits);
    const float fraction = (float)(bits >> 32 & 0xFFFFF) * 0x1p-20F;
    const int steps = (int)(STEPS * fraction * (1.3466F - 0.3466F * fraction) + 0.5F);
    const int exponent = (int)(bits >> 52) - 1023 - (is_tiny ? 200 : 0);
    return size > 0 ? (float)(STEPS * exponent + steps) / STEPS : -INFINITY;
}

typedef struct {
    brt_scaling scaling;
    const double *values;
} start;

static void take_logarithms(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const start s = *(start *)context;
    const brt_csr rows = s.scaling.matrix->rows;
    for (int64_t i = first; i < end; i++) {
        for (int32_t k = rows.rowptr[i]; k < rows.rowptr[i + 1]; k++) {
            s.scaling.entries[k] = rounded_log2(fabs(s.values[brt_value_index(&rows, k)]));
        }
        s.scaling.rows[i] = s.scaling.columns[i] = 0;
    }
}

bool brt_scaling_start(const brt_matrix *matrix, const double *values, int threads,
                       brt_scaling *scaling) {
    const brt_csr *rows = &matrix->rows;
    *scaling = (brt_scaling){matrix, brt_threads_for(rows->entries, threads),
                             BRT_NEW(float, rows->entries), BRT_NEW(double, rows->n),
                             BRT_NEW(double, rows->n)};
    if (!scaling->entries || !scaling->rows || !scaling->columns) {
        return false;
    }
    brt_parallel_for(scaling->threads, rows->n, ROWS_PER_TASK, take_logarithms,
                     &(start){*scaling, values});
    return true;
}

void brt_scaling_free(brt_scaling *scaling) {
    brt_free(scaling->entries);
    brt_free(scaling->rows);
    brt_free(scaling->columns);
}

typedef struct {
    const brt_scaling *scaling;
    double *next[2]; /* the scales of the rows and the columns */
    _Atomic bool is_unbalanced;
} balancing;

/* Takes half of each line's largest entry out of its scale. */
static void balance_lines(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    balancing *b = context;
    const brt_scaling s = *b->scaling;
    bool is_unbalanced = false;
    for (int side = 0; side < (s.matrix->is_symmetric ? 1 : 2); side++) {
        const brt_csr lines = side ? s.matrix->columns : s.matrix->rows;
        const double *own = side ? s.columns : s.rows;
        const double *crossing = side ? s.rows : s.columns;
        for (int64_t i = first; i < end; i++) {
            double largest = -INFINITY;
            for (int32_t k = lines.rowptr[i]; k < lines.rowptr[i + 1]; k++) {
                const double size =
                    s.entries[side ? lines.value_index[k] : k] + crossing[lines.columns[k]];
                largest = size > largest ? size : largest;
            }
            largest = isinf(largest) ? 0 : largest + own[i];
            b->next[side][i] = b->next[1][i] = own[i] - largest / 2;
            is_unbalanced |= fabs(largest) > 1;
        }
    }
    if (is_unbalanced) {
        b->is_unbalanced = true;
    }
}

berth_status brt_equilibrate(brt_scaling *scaling, bool from_diagonal, berth_error *error) {
    const brt_matrix *a = scaling->matrix;
    balancing b = {scaling, {BRT_NEW(double, a->n), BRT_NEW(double, a->n)}, true};
    const bool has_room = b.next[0] && b.next[1];
    for (int32_t i = 0; i < a->n; i++) {
        scaling->rows[i] = scaling->columns[i] =
            from_diagonal ? -scaling->entries[brt_diagonal_entry(a, i)] / 2 : 0;
    }
    for (int pass = 0; has_room && b.is_unbalanced && pass < MOST_PASSES && !brt_is_cancelled();
         pass++) {
        b.is_unbalanced = false;
        brt_parallel_for(scaling->threads, a->n, ROWS_PER_TASK, balance_lines, &b);
        double *earlier[2] = {scaling->rows, scaling->columns};
        scaling->rows = b.next[0];
        scaling->columns = b.next[1];
        memcpy(b.next, earlier, sizeof earlier);
    }
    brt_free(b.next[0]);
    brt_free(b.next[1]);
    return has_room && !brt_is_cancelled() ? BERTH_OK : brt_stopped(error, "the scaling");
}
