#include "support/support.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "cpu/systems.h"
#include "sparse/analysis/symbolic/supernodes.h"

enum { MOST = 216 };

static bool merge_up_to(const brt_block *child, const brt_block *parent, const void *most_pivots) {
    return child->pivots + parent->pivots <= *(const int *)most_pivots;
}

/* Eliminates a dense copy of the pattern: filled[j][i] says whether L has an entry at row i. */
static void fill_densely(const brt_pattern *pattern, const int32_t *column_of,
                         bool filled[MOST][MOST]) {
    for (int32_t u = 0; u < pattern->n; u++) {
        for (int32_t e = pattern->colptr[u]; e < pattern->colptr[u + 1]; e++) {
            int32_t other = column_of[pattern->rows[e]];
            filled[brt_min(column_of[u], other)][brt_max(column_of[u], other)] = true;
        }
    }
    for (int32_t j = 0; j < pattern->n; j++) {
        for (int32_t k = j + 1; k < pattern->n; k++) {
            for (int32_t i = k; filled[j][k] && i < pattern->n; i++) {
                filled[k][i] |= filled[j][i];
            }
        }
    }
}

static void assert_structure_is_exact(const test_system *system, const brt_supernodes *found) {
    bool filled[MOST][MOST] = {0};
    fill_densely(&system->pattern, found->column_of, filled);
    int64_t entries = 0;
    for (int32_t s = 0; s < found->count; s++) {
        int64_t at = found->row_starts[s];
        for (int32_t i = found->first[s]; i < found->n; i++) {
            bool used = false;
            for (int32_t j = found->first[s]; j < found->first[s + 1]; j++) {
                assert_int_equal(found->column_of[found->order[j]], j);
                used |= filled[j][i];
                entries += filled[j][i];
            }
            if (used && i >= found->first[s + 1]) {
                assert_int_equal(found->rows[at++], i);
            }
        }
        assert_int_equal(at, found->row_starts[s + 1]);
        int32_t parent = found->parent[s];
        assert_int_equal(parent < 0, at == found->row_starts[s]);
        if (parent >= 0) {
            assert_in_range(found->rows[found->row_starts[s]], found->first[parent],
                            found->first[parent + 1] - 1);
        }
    }
    assert_int_equal(entries, system->elimination.entries);
}

static void rows_match_a_dense_elimination(void **state) {
    (void)state;
    const system_shape shapes[] = {{.n = 1},
                                   {.n = 40},
                                   {.n = 150, .random = 120},
                                   {.n = 200, .random = 90, .dense_rows = 2},
                                   {.n = 90, .band = 3},
                                   {.n = MOST, .grid_side = 6}};
    for (uint64_t seed = 0; seed < 4 * BRT_LENGTH(shapes); seed++) {
        system_shape shape = shapes[seed / 4];
        shape.ordering = seed % 2 ? BERTH_ORDER_NATURAL : BERTH_ORDER_MINIMUM_DEGREE;
        test_system system = make_system(shape, seed);
        for (int most_pivots = 1; most_pivots <= 256; most_pivots *= 4) {
            brt_supernodes found;
            berth_error error;
            assert_ok(brt_find_supernodes(&system.pattern, &system.elimination, merge_up_to,
                                          &most_pivots, 2, &found, &error),
                      &error);
            assert_structure_is_exact(&system, &found);
            brt_supernodes_free(&found);
        }
        free_system(&system);
    }
}

static bool check_star_and_merge(const brt_block *child, const brt_block *parent,
                                 const void *context) {
    (void)context;
    int32_t merged = parent->pivots - 1;
    assert_int_equal(child->height, 1);
    assert_int_equal(parent->height, 2);
    assert_int_equal(parent->children, 29 - merged);
    assert_int_equal(parent->zeros, merged * (merged - 1) / 2);
    assert_int_equal(parent->columns, 30);
    return merged < 10;
}

static void the_rule_sees_blocks_as_merged_so_far(void **state) {
    (void)state;
    test_system star =
        make_system((system_shape){.n = 30, .dense_rows = 1, .ordering = BERTH_ORDER_NATURAL}, 1);
    brt_supernodes found;
    berth_error error;
    assert_ok(brt_find_supernodes(&star.pattern, &star.elimination, check_star_and_merge, NULL, 1,
                                  &found, &error),
              &error);
    assert_int_equal(found.count, 20);
    brt_supernodes_free(&found);
    free_system(&star);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_match_a_dense_elimination),
        cmocka_unit_test(the_rule_sees_blocks_as_merged_so_far),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
