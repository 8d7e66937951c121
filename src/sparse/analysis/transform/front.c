#include "sparse/analysis/transform/front.h"

#include "base/numbers.h"

#include <math.h>

/* The least that a pivot may be, as a share of the largest entry in its column. */
#define THRESHOLD 0.05

/* In a scaled matrix, a column of entries this small is rounding error, and a pivot this small may
 * be. */
#define NEGLIGIBLE 2e-14
#define DOUBTFUL 1e-11

static double *row_at(const brt_front *f, int32_t i) {
    return f->values + (int64_t)i * f->size;
}

static void swap_numbers(double *a, double *b) {
    double kept = *a;
    *a = *b;
    *b = kept;
}

static void swap_names(int32_t *names, int32_t a, int32_t b) {
    int32_t kept = names[a];
    names[a] = names[b];
    names[b] = kept;
}

/* Moves the entry at a row and a column to the diagonal place `to`. */
static void bring(brt_front *f, int32_t row, int32_t column, int32_t to) {
    for (int32_t j = f->done; row != to && j < f->size; j++) {
        swap_numbers(&row_at(f, row)[j], &row_at(f, to)[j]);
    }
    for (int32_t i = f->done; column != to && i < f->size; i++) {
        swap_numbers(&row_at(f, i)[column], &row_at(f, i)[to]);
    }
    swap_names(f->rows, row, to);
    swap_names(f->columns, column, to);
}

static brt_pivot *record_next(brt_front *f, brt_pivot_record *record) {
    int32_t unknown = f->columns[f->done];
    record->transform->order[record->chosen++] = unknown;
    record->transform->of[unknown].row = record->start->of[f->rows[f->done++]].row;
    return &record->transform->of[unknown];
}

static void drop_next(brt_front *f, brt_pivot_record *record) {
    brt_transform *transform = record->transform;
    transform->first_null = transform->null_pivots++ ? transform->first_null : f->columns[f->done];
    transform->inertia[2]++;
    record_next(f, record)->own = 0;
}

static void eliminate_next(brt_front *f, brt_pivot_record *record) {
    int32_t k = f->done;
    const double *restrict pivot_row = row_at(f, k);
    double pivot = pivot_row[k];
    int32_t size = f->size;
    for (int32_t i = k + 1; i < size; i++) {
        double *restrict row = row_at(f, i);
        if (row[k] != 0) {
            double multiplier = row[k] / pivot;
            for (int32_t j = k + 1; j < size; j++) {
                row[j] -= multiplier * pivot_row[j];
            }
            record->work_left -= size - k;
        }
    }
    record->transform->inertia[fabs(pivot) <= DOUBTFUL ? 2 : pivot < 0]++;
    record_next(f, record);
}

/* The largest entry of a column, and the summed row other than `skipped` with its largest. */
static double survey_column(const brt_front *f, int32_t column, int32_t skipped, int32_t *best) {
    double largest = 0;
    double largest_summed = 0;
    *best = -1;
    for (int32_t i = f->done; i < f->size; i++) {
        double size = fabs(row_at(f, i)[column]);
        largest = size > largest ? size : largest;
        if (i < f->summed && i != skipped && size > largest_summed) {
            largest_summed = size;
            *best = i;
        }
    }
    return largest;
}

static bool can_stand(double pivot, double largest) {
    return fabs(pivot) >= THRESHOLD * largest && fabs(pivot) > NEGLIGIBLE;
}

/* A column's own row is preferred, since any other adds to the symmetrised pattern. */
static void try_column(brt_front *f, int32_t k, brt_pivot_record *record) {
    int32_t row;
    double largest = survey_column(f, k, -1, &row);
    for (int32_t i = f->done; i < f->summed; i++) {
        row = f->rows[i] == f->columns[k] && can_stand(row_at(f, i)[k], largest) ? i : row;
    }
    if (row >= 0 && can_stand(row_at(f, row)[k], largest)) {
        bring(f, row, k, f->done);
        eliminate_next(f, record);
    }
}

typedef struct {
    double cosine;
    double sine;
} rotation;

static void rotate(rotation by, double *first, double *second) {
    double old = *first;
    *first = by.cosine * old + by.sine * *second;
    *second = by.cosine * *second - by.sine * old;
}

/* Finds the rotation that makes the block of k and r diagonal, and says whether both pivots stand.
 */
static bool pair_can_stand(const brt_front *f, int32_t k, int32_t r, rotation *by) {
    double a = row_at(f, k)[k];
    double b = row_at(f, k)[r];
    double c = row_at(f, r)[r];
    double gap = (a - c) / 2;
    double radius = brt_hypot(gap, b);
    /* The larger eigenvalue's vector, in the form that does not cancel. */
    double x = gap >= 0 ? radius + gap : fabs(b);
    double y = gap >= 0 ? b : copysign(radius - gap, b);
    double length = brt_hypot(x, y);
    *by = length > 0 ? (rotation){x / length, y / length} : (rotation){1, 0};
    double largest[2] = {0, 0};
    for (int32_t j = f->done; j < f->size; j++) {
        double entries[2] = {row_at(f, k)[j], row_at(f, r)[j]};
        rotate(*by, &entries[0], &entries[1]);
        largest[0] = fmax(largest[0], fabs(entries[0]));
        largest[1] = fmax(largest[1], fabs(entries[1]));
    }
    return can_stand((a + c) / 2 + radius, largest[0]) &&
           can_stand((a + c) / 2 - radius, largest[1]);
}

static void eliminate_pair(brt_front *f, int32_t k, int32_t r, rotation by,
                           brt_pivot_record *record) {
    int32_t first = f->columns[k];
    int32_t second = f->columns[r];
    for (int32_t j = f->done; j < f->size; j++) {
        rotate(by, &row_at(f, k)[j], &row_at(f, r)[j]);
    }
    for (int32_t i = f->done; i < f->size; i++) {
        rotate(by, &row_at(f, i)[k], &row_at(f, i)[r]);
    }
    r = r == f->done ? k : r;
    bring(f, k, k, f->done);
    eliminate_next(f, record);
    bring(f, r, r, f->done);
    eliminate_next(f, record);
    record->transform->of[first] = (brt_pivot){first, second, -1, by.cosine, by.sine};
    record->transform->of[second] = (brt_pivot){second, first, first, by.cosine, -by.sine};
    record->transform->pairs++;
}

static void try_symmetric(brt_front *f, int32_t k, brt_pivot_record *record) {
    int32_t r;
    rotation by;
    double largest = survey_column(f, k, k, &r);
    if (largest <= NEGLIGIBLE) {
        bring(f, k, k, f->done);
        drop_next(f, record);
    } else if (can_stand(row_at(f, k)[k], largest)) {
        bring(f, k, k, f->done);
        eliminate_next(f, record);
    } else if (r >= 0 && pair_can_stand(f, k, r, &by)) {
        eliminate_pair(f, k, r, by, record);
    }
}

static void report(brt_pivot_record *record) {
    const double done = (double)record->chosen / record->transform->n;
    if (brt_report(record->progress, "pivoting", done, record->error)) {
        record->is_cancelled = true;
        record->work_left = 0;
    }
}

void brt_eliminate_front(brt_front *front, bool is_root, brt_pivot_record *record) {
    for (int32_t before = -1; front->done > before;) {
        before = front->done;
        for (int32_t k = front->done; k < front->summed && record->work_left > 0;
             k = (int32_t)brt_max(k + 1, front->done)) {
            record->work_left -= front->size;
            (record->is_symmetric ? try_symmetric : try_column)(front, k, record);
            report(record);
        }
    }
    while (is_root && front->done < front->summed) {
        drop_next(front, record);
    }
}
