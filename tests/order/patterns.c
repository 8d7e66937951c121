#include "patterns.h"

#include "sparse/matrix/matrix.h"

#include "support/support.h"

#include <stdlib.h>

enum { MOST_EDGES = 1 << 22 };

static int32_t rows[MOST_EDGES];
static int32_t columns[MOST_EDGES];
static int32_t edges;

void join(int32_t a, int32_t b) {
    assert_true(edges < MOST_EDGES);
    rows[edges] = a > b ? a : b;
    columns[edges++] = a > b ? b : a;
}

brt_pattern finish_pattern(int32_t n) {
    berth_matrix matrix = {.rows = n,
                           .cols = n,
                           .layout = BERTH_TRIPLETS,
                           .kind = BERTH_SYMMETRIC,
                           .triangle = BERTH_LOWER,
                           .indices = rows,
                           .column_indices = columns,
                           .entries = edges};
    edges = 0;
    brt_matrix stored;
    berth_error error;
    assert_ok(brt_import_symmetric(&matrix, 1, &stored, &error), &error);
    const brt_pattern pattern = stored.triangle;
    stored.triangle = (brt_pattern){0};
    brt_release_matrix(&stored);
    return pattern;
}

static void join_points(int32_t first, int32_t p, int32_t q, int32_t dofs) {
    for (int32_t k = 0; k < dofs * dofs; k++) {
        join(first + p * dofs + k / dofs, first + q * dofs + k % dofs);
    }
}

void join_grid(int32_t first, int32_t x, int32_t y, int32_t z, int32_t dofs) {
    for (int32_t p = 0; p < x * y * z; p++) {
        join_points(first, p, p, dofs);
        join_points(first, p, p % x > 0 ? p - 1 : p, dofs);
        join_points(first, p, p / x % y > 0 ? p - x : p, dofs);
        join_points(first, p, p >= x * y ? p - x * y : p, dofs);
    }
}

brt_pattern grid_pattern(int32_t x, int32_t y, int32_t z) {
    join_grid(0, x, y, z, 1);
    return finish_pattern(x * y * z);
}

int32_t random_below(uint64_t *state, int32_t limit) {
    *state = brt_scramble(*state);
    return (int32_t)(*state % (uint64_t)limit);
}

brt_pattern random_pattern(uint64_t seed, int32_t most) {
    int32_t n = 1 + random_below(&seed, most);
    int32_t reach = 1 + random_below(&seed, random_below(&seed, 2) ? n : 20);
    for (int32_t k = random_below(&seed, 8 * n); k > 0; k--) {
        int32_t v = random_below(&seed, n);
        join(v, (v + random_below(&seed, reach + 1)) % n);
    }
    for (int32_t hubs = random_below(&seed, 3); hubs > 0; hubs--) {
        int32_t hub = random_below(&seed, n);
        for (int32_t v = random_below(&seed, n); v < n; v++) {
            join(hub, v);
        }
    }
    if (random_below(&seed, 2)) {
        int32_t dofs = 1 + random_below(&seed, 9);
        int32_t side = 1 + random_below(&seed, 12);
        join_grid(0, side, n / dofs / side, 1, dofs);
    }
    return finish_pattern(n);
}

/* Column after column, with the diagonal. */
static bool *permuted_lower_triangle(const brt_pattern *pattern, const int32_t *order) {
    int64_t n = pattern->n;
    int32_t *column_of = calloc((size_t)n + 1, sizeof *column_of);
    bool *lower = calloc((size_t)(n * n + 1), sizeof *lower);
    for (int32_t j = 0; j < n; j++) {
        assert_in_range(order[j], 0, n - 1);
        assert_int_equal(column_of[order[j]], 0);
        column_of[order[j]] = j + 1;
    }
    for (int32_t v = 0; v < n; v++) {
        for (int32_t e = pattern->colptr[v]; e < pattern->colptr[v + 1]; e++) {
            int32_t a = column_of[v] - 1;
            int32_t b = column_of[pattern->rows[e]] - 1;
            lower[brt_min(a, b) * n + brt_max(a, b)] = true;
        }
    }
    free(column_of);
    return lower;
}

void assert_true_elimination(const brt_pattern *pattern, const brt_symbolic *elimination) {
    int64_t n = pattern->n;
    assert_int_equal(elimination->n, n);
    bool *lower = permuted_lower_triangle(pattern, elimination->order);
    int64_t entries = 0;
    int64_t flops = 0;
    for (int32_t j = 0; j < n; j++) {
        int32_t parent = -1;
        int64_t count = 1;
        for (int32_t i = j + 1; i < n; i++) {
            if (lower[j * n + i]) {
                parent = parent < 0 ? i : parent;
                lower[parent * n + i] = true;
                count++;
            }
        }
        assert_int_equal(elimination->parent[j], parent);
        assert_int_equal(elimination->counts[j], count);
        entries += count;
        flops += count * count;
    }
    free(lower);
    int64_t height = 0;
    for (int32_t j = 0; j < n; j++) {
        /* In a postorder, the next column is the parent or one of its descendants. */
        int32_t above = j + 1;
        while (elimination->parent[j] >= 0 && above != elimination->parent[j]) {
            assert_in_range(above, j + 1, elimination->parent[j]);
            above = elimination->parent[above];
        }
        int32_t depth = 0;
        for (int32_t k = j; k >= 0; k = elimination->parent[k]) {
            depth++;
        }
        height = brt_max(height, depth);
    }
    assert_int_equal(elimination->entries, entries);
    assert_int_equal((int64_t)elimination->flops, flops);
    assert_int_equal(elimination->height, height);
}

void assert_same_elimination(const brt_symbolic *a, const brt_symbolic *b) {
    assert_int_equal(a->n, b->n);
    size_t bytes = (size_t)a->n * sizeof(int32_t);
    assert_memory_equal(a->order, b->order, bytes);
    assert_memory_equal(a->parent, b->parent, bytes);
    assert_memory_equal(a->counts, b->counts, bytes);
}
