#include "patterns.h"
#include "sparse/analysis/symbolic/blocks.h"
#include "support/support.h"

enum { MOST = 200, LARGE = 100000 };

static int32_t order[LARGE];

static brt_symbolic eliminate(const brt_pattern *pattern, const int32_t *pivots, int threads) {
    brt_symbolic elimination;
    berth_error error;
    assert_ok(brt_eliminate(pattern, pivots, threads, &elimination, &error), &error);
    return elimination;
}

static void shuffle(int32_t n, uint64_t seed) {
    for (int32_t k = 0; k < n; k++) {
        int32_t other = random_below(&seed, k + 1);
        order[k] = order[other];
        order[other] = k;
    }
}

static void random_orders_match_a_dense_elimination(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 300; seed++) {
        brt_pattern pattern = random_pattern(seed, MOST);
        shuffle(pattern.n, seed);
        brt_symbolic first = eliminate(&pattern, order, 1);
        assert_true_elimination(&pattern, &first);
        brt_symbolic again = eliminate(&pattern, first.order, 1);
        assert_same_elimination(&first, &again);
        brt_symbolic_free(&first);
        brt_symbolic_free(&again);
        brt_pattern_free(&pattern);
    }
}

/* Stray edges leave some unknowns of a node with only nearly the same neighbours. */
static void the_unknowns_of_a_node_match_a_dense_elimination(void **state) {
    (void)state;
    enum { NODES = 6 * 5 * 2, DOFS = 3 };
    for (uint64_t seed = 0; seed < 100; seed++) {
        join_grid(0, 6, 5, 2, DOFS);
        for (uint64_t k = 0, random = seed; k < seed; k++) {
            const int32_t u = random_below(&random, NODES * DOFS);
            join(u, random_below(&random, NODES * DOFS));
        }
        brt_pattern pattern = finish_pattern(NODES * DOFS);
        shuffle(NODES, seed);
        for (int32_t k = NODES * DOFS - 1; k >= 0; k--) {
            order[k] = order[k / DOFS] * DOFS + (int32_t)((k + seed) % DOFS);
        }
        brt_symbolic elimination = eliminate(&pattern, order, 1);
        assert_true_elimination(&pattern, &elimination);
        brt_symbolic_free(&elimination);
        brt_pattern_free(&pattern);
    }
}

static void a_hub_taken_first_fills_more_than_32_bits_can_count(void **state) {
    (void)state;
    for (int32_t v = 0; v < LARGE; v++) {
        join(0, v);
        order[v] = v;
    }
    brt_pattern pattern = finish_pattern(LARGE);
    brt_symbolic elimination = eliminate(&pattern, order, 2);
    assert_int_equal(elimination.entries, (int64_t)LARGE * (LARGE + 1) / 2);
    assert_int_equal(elimination.height, LARGE);
    brt_symbolic_free(&elimination);
    brt_pattern_free(&pattern);
}

static void threads_change_nothing(void **state) {
    (void)state;
    brt_pattern pattern = grid_pattern(50, 50, 40);
    shuffle(pattern.n, 1);
    brt_symbolic alone = eliminate(&pattern, order, 1);
    brt_symbolic shared = eliminate(&pattern, order, 3);
    assert_same_elimination(&alone, &shared);
    brt_symbolic_free(&alone);
    brt_symbolic_free(&shared);
    brt_pattern_free(&pattern);
}

/* A chain of two blocks and a leaf hang under the root, to which the chain's end is delayed. */
static void a_chain_that_loses_its_end_takes_in_no_other_subtree(void **state) {
    (void)state;
    enum { END = PIVOT_BLOCK, LEAF, ROOT, COUNT };
    for (int32_t v = 0; v < COUNT; v++) {
        join(v < END ? END : ROOT, v);
        order[v] = v;
    }
    brt_pattern pattern = finish_pattern(COUNT);
    brt_pivot_block blocks[] = {{0, 1, 2, true},
                                {END, 3, 1, false},
                                {LEAF, 3, 1, false},
                                {ROOT, -1, 0, false},
                                {.first = COUNT}};
    const brt_symbolic before = {.n = COUNT, .order = order, .blocks = blocks, .block_count = 4};
    brt_symbolic after;
    brt_supernodes nodes;
    berth_error error;
    assert_ok(brt_delay_columns(&before, &(brt_delay){END, ROOT, 0}, 1, 0, &after, &error), &error);
    assert_ok(brt_find_supernodes(&pattern, &after, NULL, NULL, 1, &nodes, &error), &error);
    assert_int_equal(nodes.count, 3);
    assert_int_equal(nodes.first[1], PIVOT_BLOCK);
    assert_int_equal(nodes.parent[0], 2);
    brt_supernodes_free(&nodes);
    brt_symbolic_free(&after);
    brt_pattern_free(&pattern);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_orders_match_a_dense_elimination),
        cmocka_unit_test(the_unknowns_of_a_node_match_a_dense_elimination),
        cmocka_unit_test(a_hub_taken_first_fills_more_than_32_bits_can_count),
        cmocka_unit_test(threads_change_nothing),
        cmocka_unit_test(a_chain_that_loses_its_end_takes_in_no_other_subtree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
