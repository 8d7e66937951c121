/* One panel's part in a solve. `own` is the vector at the panel's columns. */
#ifndef BERTH_SPARSE_CPU_KERNELS_SUBSTITUTE_H
#define BERTH_SPARSE_CPU_KERNELS_SUBSTITUTE_H

#include "sparse/factor/cpu/kernels/vector.h"
#include "sparse/factor/cpu/plan.h"

/* Rows are taken GROUP at a time, and panels up to NARROW need no vectors. */
enum { GROUP = 4, NARROW = 4 };
#ifndef AHEAD
#define AHEAD 256
#endif

typedef struct {
    const double *values;
    const int32_t *slots;
    int32_t count;
} row_range;

SPECIALISED void add_lanes(const vector sums[GROUP], double totals[GROUP]) {
#if LANES == 4
    vector a = (vector){sums[0][0], sums[1][0], sums[0][2], sums[1][2]} +
               (vector){sums[0][1], sums[1][1], sums[0][3], sums[1][3]};
    vector b = (vector){sums[2][0], sums[3][0], sums[2][2], sums[3][2]} +
               (vector){sums[2][1], sums[3][1], sums[2][3], sums[3][3]};
    *(vector *)totals = (vector){a[0], a[1], b[0], b[1]} + (vector){a[2], a[3], b[2], b[3]};
#else
    UNROLLED for (int r = 0; r < GROUP; r++) {
        totals[r] = sums[r][0] + sums[r][1];
    }
#endif
}

/* sums[r] += rows[r] * own, lane by lane, over `whole` columns: a multiple of LANES. */
SPECIALISED void multiply_rows(const double *const rows[GROUP], int count, const double *own,
                               int64_t whole, vector sums[GROUP]) {
    const double *ahead = rows[count - 1] + whole + AHEAD;
    for (int64_t k = 0; k < whole; k += LANES) {
        vector known = *(const vector *)(own + k);
        UNROLLED for (int line = 0; line < count * LANES; line += 8) {
            __builtin_prefetch(ahead + k * count + line);
        }
        UNROLLED for (int r = 0; r < count; r++) {
            sums[r] += *(const vector *)(rows[r] + k) * known;
        }
    }
}

/* own -= the sum of rows[r] * known[r], over `whole` columns. */
SPECIALISED void subtract_rows(const double *const rows[GROUP], int count,
                               const double known[GROUP], double *own, int64_t whole) {
    const double *ahead = rows[0] - AHEAD;
    for (int64_t k = 0; k < whole; k += LANES) {
        vector sum = *(const vector *)(rows[0] + k) * known[0];
        UNROLLED for (int line = 0; line < count * LANES; line += 8) {
            __builtin_prefetch(ahead - k * count - line);
        }
        UNROLLED for (int r = 1; r < count; r++) {
            sum += *(const vector *)(rows[r] + k) * known[r];
        }
        *(vector *)(own + k) -= sum;
    }
}

SPECIALISED void forward_triangle_rows(const double *triangle, int start, int count, double *own) {
    const double *rows[GROUP];
    vector sums[GROUP] = {0};
    double solved[GROUP] = {0};
    UNROLLED for (int r = 0; r < count; r++) {
        rows[r] = triangle + brt_triangle(start + r);
    }
    if (start > 0) {
        multiply_rows(rows, count, own, start, sums);
        add_lanes(sums, solved);
    }
    UNROLLED for (int r = 0; r < count; r++) {
        solved[r] = own[start + r] - solved[r];
        UNROLLED for (int k = 0; k < r; k++) {
            solved[r] -= rows[r][start + k] * solved[k];
        }
        own[start + r] = solved[r];
    }
}

SPECIALISED void backward_triangle_rows(const double *triangle, int start, int count, double *own) {
    const double *rows[GROUP];
    double solved[GROUP];
    UNROLLED for (int r = count - 1; r >= 0; r--) {
        rows[r] = triangle + brt_triangle(start + r);
        solved[r] = own[start + r];
        UNROLLED for (int k = count - 1; k > r; k--) {
            solved[r] -= rows[k][start + r] * solved[k];
        }
        own[start + r] = solved[r];
    }
    subtract_rows(rows, count, solved, own, start);
}

APART void forward_triangle(const double *triangle, int width, double *own) {
    int start = 0;
    for (; start + GROUP <= width; start += GROUP) {
        forward_triangle_rows(triangle, start, GROUP, own);
    }
    UNROLLED for (int rest = 1; rest < GROUP; rest++) {
        if (width - start == rest) {
            forward_triangle_rows(triangle, start, rest, own);
        }
    }
}

APART void backward_triangle(const double *triangle, int width, double *own) {
    int start = width / GROUP * GROUP;
    UNROLLED for (int rest = 1; rest < GROUP; rest++) {
        if (width - start == rest) {
            backward_triangle_rows(triangle, start, rest, own);
        }
    }
    while ((start -= GROUP) >= 0) {
        backward_triangle_rows(triangle, start, GROUP, own);
    }
}

/* A row's last vector ends with the row, and so overlaps the one before; `last` has zeros there. */
SPECIALISED void forward_group(const row_range *range, int32_t first, int count, int width,
                               const double *own, vector last, double *x) {
    const double *rows[GROUP];
    vector sums[GROUP] = {0};
    double totals[GROUP];
    UNROLLED for (int r = 0; r < count; r++) {
        rows[r] = range->values + (int64_t)(first + r) * width;
        sums[r] = *(const vector *)(rows[r] + width - LANES) * last;
    }
    multiply_rows(rows, count, own, (width - 1) / LANES * (int64_t)LANES, sums);
    add_lanes(sums, totals);
    UNROLLED for (int r = 0; r < count; r++) {
        x[range->slots[first + r]] -= totals[r];
    }
}

SPECIALISED void backward_group(const row_range *range, int32_t first, int count, int width,
                                double *own, vector *last, const double *x) {
    const double *rows[GROUP];
    double known[GROUP];
    vector sum = {0};
    UNROLLED for (int r = 0; r < count; r++) {
        rows[r] = range->values + (int64_t)(first + r) * width;
        known[r] = x[range->slots[first + r]];
        sum += *(const vector *)(rows[r] + width - LANES) * known[r];
    }
    *last += sum;
    subtract_rows(rows, count, known, own, (width - 1) / LANES * (int64_t)LANES);
}

/* The panel is at least LANES wide. */
APART void forward_rows(row_range range, int width, const double *own, double *x) {
    int whole = (width - 1) / LANES * LANES;
    vector last = {0};
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        last[lane] = width - LANES + lane < whole ? 0 : own[width - LANES + lane];
    }
    int32_t first = 0;
    for (; first + GROUP <= range.count; first += GROUP) {
        forward_group(&range, first, GROUP, width, own, last, x);
    }
    for (; first < range.count; first++) {
        forward_group(&range, first, 1, width, own, last, x);
    }
}

APART void backward_rows(row_range range, int width, double *own, const double *x) {
    int whole = (width - 1) / LANES * LANES;
    vector last = {0};
    int32_t end = range.count;
    for (; end >= GROUP; end -= GROUP) {
        backward_group(&range, end - GROUP, GROUP, width, own, &last, x);
    }
    for (; end > 0; end--) {
        backward_group(&range, end - 1, 1, width, own, &last, x);
    }
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        own[width - LANES + lane] -= width - LANES + lane < whole ? 0 : last[lane];
    }
}

SPECIALISED void forward_narrow(const double *values, const int32_t *slots, int32_t below,
                                int width, double *own, double *x) {
    double solved[NARROW];
    UNROLLED for (int r = 0; r < width; r++) {
        solved[r] = own[r];
        UNROLLED for (int k = 0; k < r; k++) {
            solved[r] -= *values++ * solved[k];
        }
        own[r] = solved[r];
    }
    for (int32_t i = 0; i < below; i++) {
        double rest = x[slots[i]];
        UNROLLED for (int k = 0; k < width; k++) {
            rest -= *values++ * solved[k];
        }
        x[slots[i]] = rest;
    }
}

/* The nearest row was solved last, so it is taken last. */
SPECIALISED void backward_narrow(const double *values, const int32_t *slots, int32_t below,
                                 int width, const double *inverses, double *own, const double *x) {
    double solved[NARROW];
    const double *rows = values + brt_triangle(width);
    UNROLLED for (int k = 0; k < width; k++) {
        solved[k] = own[k] * inverses[k];
    }
    for (int64_t i = below - 1; i >= 0; i--) {
        double known = x[slots[i]];
        UNROLLED for (int k = 0; k < width; k++) {
            solved[k] -= rows[i * width + k] * known;
        }
    }
    UNROLLED for (int r = width - 1; r >= 0; r--) {
        own[r] = solved[r];
        UNROLLED for (int k = 0; k < r; k++) {
            solved[k] -= values[brt_triangle(r) + k] * solved[r];
        }
    }
}

#endif
