/* One panel's part in a solve. `own` is the vector at the panel's columns. */
#ifndef BERTH_SPARSE_CPU_KERNELS_SUBSTITUTE_H
#define BERTH_SPARSE_CPU_KERNELS_SUBSTITUTE_H

#include "sparse/factor/cpu/kernels/vector.h"

/* Rows are taken GROUP at a time, and panels up to NARROW need no vectors. */
enum { GROUP = 4, NARROW = 4 };

/* The values in a cache line, and how many a prefetch runs ahead. */
enum { LINE = 64 / SCALAR_BYTES, AHEAD = 32 * LINE };

typedef struct {
    const scalar *values;
    const int32_t *slots;
    int32_t count;
} row_range;

SPECIALISED void add_lanes(const vector sums[GROUP], scalar totals[GROUP]) {
#if LANES == 4 && !COMPLEX
    vector a = (vector){sums[0][0], sums[1][0], sums[0][2], sums[1][2]} +
               (vector){sums[0][1], sums[1][1], sums[0][3], sums[1][3]};
    vector b = (vector){sums[2][0], sums[3][0], sums[2][2], sums[3][2]} +
               (vector){sums[2][1], sums[3][1], sums[2][3], sums[3][3]};
    *(vector *)totals = (vector){a[0], a[1], b[0], b[1]} + (vector){a[2], a[3], b[2], b[3]};
#else
    UNROLLED for (int r = 0; r < GROUP; r++) {
        totals[r] = lane_of(sums[r], 0);
        UNROLLED for (int lane = 1; lane < LANES; lane++) {
            totals[r] += lane_of(sums[r], lane);
        }
    }
#endif
}

/* sums[r] += rows[r] * own, lane by lane, over `whole` columns: a multiple of LANES. */
SPECIALISED void multiply_rows(const scalar *const rows[GROUP], int count, const scalar *own,
                               int64_t whole, vector sums[GROUP]) {
    const scalar *ahead = rows[count - 1] + whole + AHEAD;
    for (int64_t k = 0; k < whole; k += LANES) {
        vector known = *(const vector *)(own + k);
        UNROLLED for (int line = 0; line < count * LANES; line += LINE) {
            __builtin_prefetch(ahead + k * count + line);
        }
        UNROLLED for (int r = 0; r < count; r++) {
            sums[r] = plus_lanewise(sums[r], *(const vector *)(rows[r] + k), known);
        }
    }
}

/* own -= the sum of rows[r] * known[r], over `whole` columns. */
SPECIALISED void subtract_rows(const scalar *const rows[GROUP], int count,
                               const scalar known[GROUP], scalar *own, int64_t whole) {
    const scalar *ahead = rows[0] - AHEAD;
    for (int64_t k = 0; k < whole; k += LANES) {
        vector sum = multiple_of(known[0], *(const vector *)(rows[0] + k));
        UNROLLED for (int line = 0; line < count * LANES; line += LINE) {
            __builtin_prefetch(ahead - k * count - line);
        }
        UNROLLED for (int r = 1; r < count; r++) {
            sum = plus_multiple(sum, known[r], *(const vector *)(rows[r] + k));
        }
        *(vector *)(own + k) -= sum;
    }
}

SPECIALISED void forward_triangle_rows(const scalar *triangle, int start, int count, scalar *own) {
    const scalar *rows[GROUP];
    vector sums[GROUP] = {0};
    scalar solved[GROUP] = {0};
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
            solved[r] = minus_product(solved[r], rows[r][start + k], solved[k]);
        }
        own[start + r] = solved[r];
    }
}

SPECIALISED void backward_triangle_rows(const scalar *triangle, int start, int count, scalar *own) {
    const scalar *rows[GROUP];
    scalar solved[GROUP];
    UNROLLED for (int r = count - 1; r >= 0; r--) {
        rows[r] = triangle + brt_triangle(start + r);
        solved[r] = own[start + r];
        UNROLLED for (int k = count - 1; k > r; k--) {
            solved[r] = minus_product(solved[r], rows[k][start + r], solved[k]);
        }
        own[start + r] = solved[r];
    }
    subtract_rows(rows, count, solved, own, start);
}

APART void forward_triangle(const scalar *triangle, int width, scalar *own) {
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

APART void backward_triangle(const scalar *triangle, int width, scalar *own) {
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
                               const scalar *own, vector last, scalar *x) {
    const scalar *rows[GROUP];
    vector sums[GROUP] = {0};
    scalar totals[GROUP];
    UNROLLED for (int r = 0; r < count; r++) {
        rows[r] = range->values + (int64_t)(first + r) * width;
        sums[r] = lanewise(*(const vector *)(rows[r] + width - LANES), last);
    }
    multiply_rows(rows, count, own, (width - 1) / LANES * (int64_t)LANES, sums);
    add_lanes(sums, totals);
    UNROLLED for (int r = 0; r < count; r++) {
        x[range->slots[first + r]] -= totals[r];
    }
}

SPECIALISED void backward_group(const row_range *range, int32_t first, int count, int width,
                                scalar *own, vector *last, const scalar *x) {
    const scalar *rows[GROUP];
    scalar known[GROUP];
    vector sum = {0};
    UNROLLED for (int r = 0; r < count; r++) {
        rows[r] = range->values + (int64_t)(first + r) * width;
        known[r] = x[range->slots[first + r]];
        sum = plus_multiple(sum, known[r], *(const vector *)(rows[r] + width - LANES));
    }
    *last += sum;
    subtract_rows(rows, count, known, own, (width - 1) / LANES * (int64_t)LANES);
}

/* The panel is at least LANES wide. */
APART void forward_rows(row_range range, int width, const scalar *own, scalar *x) {
    int whole = (width - 1) / LANES * LANES;
    vector last = {0};
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        last = with_lane(last, lane, width - LANES + lane < whole ? 0 : own[width - LANES + lane]);
    }
    int32_t first = 0;
    for (; first + GROUP <= range.count; first += GROUP) {
        forward_group(&range, first, GROUP, width, own, last, x);
    }
    for (; first < range.count; first++) {
        forward_group(&range, first, 1, width, own, last, x);
    }
}

APART void backward_rows(row_range range, int width, scalar *own, const scalar *x) {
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
        own[width - LANES + lane] -= width - LANES + lane < whole ? 0 : lane_of(last, lane);
    }
}

SPECIALISED void forward_narrow(const scalar *values, const int32_t *slots, int32_t below,
                                int width, scalar *own, scalar *x) {
    scalar solved[NARROW];
    UNROLLED for (int r = 0; r < width; r++) {
        solved[r] = own[r];
        UNROLLED for (int k = 0; k < r; k++) {
            solved[r] = minus_product(solved[r], *values++, solved[k]);
        }
        own[r] = solved[r];
    }
    for (int32_t i = 0; i < below; i++) {
        scalar rest = x[slots[i]];
        UNROLLED for (int k = 0; k < width; k++) {
            rest = minus_product(rest, *values++, solved[k]);
        }
        x[slots[i]] = rest;
    }
}

/* The nearest row was solved last, so it is taken last. */
SPECIALISED void backward_narrow(const scalar *values, const int32_t *slots, int32_t below,
                                 int width, const scalar *inverses, bool is_hermitian, scalar *own,
                                 const scalar *x) {
    scalar solved[NARROW];
    const scalar *rows = values + brt_triangle(width);
    UNROLLED for (int k = 0; k < width; k++) {
        solved[k] = mul(conjugate_if(is_hermitian, own[k]), inverses[k]);
    }
    for (int64_t i = below - 1; i >= 0; i--) {
        scalar known = x[slots[i]];
        UNROLLED for (int k = 0; k < width; k++) {
            solved[k] = minus_product(solved[k], rows[i * width + k], known);
        }
    }
    UNROLLED for (int r = width - 1; r >= 0; r--) {
        own[r] = solved[r];
        UNROLLED for (int k = 0; k < r; k++) {
            solved[k] = minus_product(solved[k], values[brt_triangle(r) + k], solved[r]);
        }
    }
}

#endif
