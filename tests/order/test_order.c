#include "patterns.h"
#include "sparse/analysis/order/order.h"
#include "sparse/matrix/market.h"
#include "sparse/matrix/matrix.h"
#include "support/support.h"

#include <math.h>
#include <pthread.h>

static const brt_order_request for_a_gpu = {
    .speeds = {.factor = {.per_entry = 7e-9, .per_flop = 4e-11, .per_height = 2.5e-4},
               .solve = {.per_entry = 7e-9, .per_height = 4e-5}},
    .factorisations = 100,
    .solves = 10000,
    .threads = 2};

static const brt_order_request for_a_cpu = {
    .speeds = {.factor = {.per_entry = 2e-6, .per_flop = 1.5e-8}, .solve = {.per_entry = 6e-7}},
    .factorisations = 1,
    .solves = 10,
    .threads = 2};

static berth_ordering used;

static brt_symbolic order(const brt_pattern *pattern, brt_order_request request,
                          berth_ordering method) {
    brt_symbolic elimination;
    berth_error error;
    request.method = method;
    assert_ok(brt_order(pattern, &request, &elimination, &used, &error), &error);
    return elimination;
}

/* The totals alone. */
static brt_symbolic shape_of(const brt_pattern *pattern, brt_order_request request,
                             berth_ordering method) {
    brt_symbolic result = order(pattern, request, method);
    brt_symbolic shape = {
        .entries = result.entries, .flops = result.flops, .height = result.height};
    brt_symbolic_free(&result);
    return shape;
}

static void check_every_method(brt_pattern pattern) {
    for (berth_ordering method = BERTH_ORDER_AUTO; method <= BERTH_ORDER_NATURAL; method++) {
        for (int gpu = 0; gpu < 2; gpu++) {
            brt_symbolic result = order(&pattern, gpu ? for_a_gpu : for_a_cpu, method);
            assert_true(method == BERTH_ORDER_AUTO ? used != method : used == method);
            assert_true_elimination(&pattern, &result);
            brt_symbolic_free(&result);
        }
    }
    brt_pattern_free(&pattern);
}

static void every_method_orders_any_pattern(void **state) {
    (void)state;
    check_every_method(finish_pattern(0));
    check_every_method(finish_pattern(1));
    check_every_method(finish_pattern(500));
    join_grid(0, 1, 1, 1, 300);
    check_every_method(finish_pattern(300));
    for (int32_t k = 0; k < 40; k++) {
        join_grid(30 * k, 5, 3, 1, 2);
    }
    check_every_method(finish_pattern(1200));
    for (uint64_t seed = 0; seed < 150; seed++) {
        check_every_method(random_pattern(seed, 700));
    }
}

static void a_given_order_keeps_its_fill(void **state) {
    (void)state;
    for (int32_t v = 1; v < 4; v++) {
        join(3, v - 1);
    }
    brt_pattern star = finish_pattern(4);
    brt_order_request request = for_a_cpu;
    request.given = (const int32_t[]){3, 0, 2, 1};
    assert_int_equal(shape_of(&star, request, BERTH_ORDER_GIVEN).entries, 10);
    assert_int_equal(used, BERTH_ORDER_GIVEN);
    assert_int_equal(shape_of(&star, request, BERTH_ORDER_NATURAL).entries, 7);
    brt_pattern_free(&star);
}

static void threads_never_change_the_order(void **state) {
    (void)state;
    /* Shortcuts make the grid irregular, so that multilevel cuts win. */
    enum { SIDE = 320, N = SIDE * SIDE };
    join_grid(0, SIDE, SIDE, 1, 1);
    uint64_t seed = 1;
    for (int32_t v = 0; v < N; v++) {
        join(v, (v + SIDE * random_below(&seed, 3) + 1 + random_below(&seed, 3)) % N);
    }
    brt_pattern pattern = finish_pattern(N);
    brt_order_request request = for_a_gpu;
    request.threads = 1;
    brt_symbolic alone = order(&pattern, request, BERTH_ORDER_AUTO);
    assert_int_equal(used, BERTH_ORDER_DISSECTION);
    for (request.threads = 2; request.threads <= 50; request.threads *= 5) {
        brt_symbolic shared = order(&pattern, request, BERTH_ORDER_AUTO);
        assert_same_elimination(&alone, &shared);
        brt_symbolic_free(&shared);
    }
    brt_symbolic_free(&alone);
    brt_pattern_free(&pattern);
}

static void a_chain_has_no_fill_on_a_cpu_and_is_halved_for_a_gpu(void **state) {
    (void)state;
    enum { LINKS = 4096 };
    for (int32_t dofs = 1; dofs <= 12; dofs += 11) {
        join_grid(0, LINKS, 1, 1, dofs);
        brt_pattern chain = finish_pattern(LINKS * dofs);
        assert_int_equal(shape_of(&chain, for_a_cpu, BERTH_ORDER_AUTO).entries, chain.entries);
        assert_int_equal(used, BERTH_ORDER_MINIMUM_DEGREE);
        assert_in_range(shape_of(&chain, for_a_gpu, BERTH_ORDER_AUTO).height, 1, 24 * dofs);
        brt_pattern_free(&chain);
    }
}

static void a_long_band_is_eliminated_from_both_ends(void **state) {
    (void)state;
    enum { N = 10000 };
    for (int32_t v = 0; v < N - 2; v++) {
        join(v, v + 1);
        join(v, v + 2);
    }
    join(N - 2, N - 1);
    brt_pattern band = finish_pattern(N);
    const brt_symbolic shape = shape_of(&band, for_a_cpu, BERTH_ORDER_AUTO);
    assert_int_equal(shape.entries, band.entries);
    assert_in_range(shape.height, N / 2, N / 2 + 10);
    brt_pattern_free(&band);
}

static void the_hints_decide_whether_dissection_pays(void **state) {
    (void)state;
    brt_pattern cube = grid_pattern(14, 14, 14);
    brt_order_request request = for_a_cpu;
    request.factorisations = request.solves = 0.01;
    brt_symbolic seldom = shape_of(&cube, request, BERTH_ORDER_AUTO);
    assert_int_equal(used, BERTH_ORDER_MINIMUM_DEGREE);
    request.factorisations = 1000;
    brt_symbolic often = shape_of(&cube, request, BERTH_ORDER_AUTO);
    assert_int_equal(used, BERTH_ORDER_DISSECTION);
    assert_true(often.flops < seldom.flops);
    brt_pattern_free(&cube);
}

static void a_factor_that_may_not_fit_is_dissected(void **state) {
    (void)state;
    brt_pattern cube = grid_pattern(20, 20, 20);
    brt_order_request once = for_a_gpu;
    once.factorisations = once.solves = 1;
    int64_t entries = shape_of(&cube, once, BERTH_ORDER_AUTO).entries;
    assert_int_equal(used, BERTH_ORDER_MINIMUM_DEGREE);
    once.speeds.room = (double)entries;
    assert_int_equal(shape_of(&cube, once, BERTH_ORDER_AUTO).entries, entries);
    once.speeds.room--;
    assert_true(shape_of(&cube, once, BERTH_ORDER_AUTO).entries < entries);
    assert_int_equal(used, BERTH_ORDER_DISSECTION);
    brt_pattern_free(&cube);
}

static void many_cores_make_dissection_the_cheaper_ordering(void **state) {
    (void)state;
    brt_pattern square = grid_pattern(60, 60, 1);
    brt_order_request request = for_a_gpu;
    request.factorisations = request.solves = 0.01;
    shape_of(&square, request, BERTH_ORDER_AUTO);
    assert_int_equal(used, BERTH_ORDER_MINIMUM_DEGREE);
    request.speeds.host_cores = 64;
    shape_of(&square, request, BERTH_ORDER_AUTO);
    assert_int_equal(used, BERTH_ORDER_DISSECTION);
    brt_pattern_free(&square);
}

/* The hubs are too small to be set aside as dense, and every pivot would read their lists. */
static void minimum_degree_is_abandoned_where_it_stalls(void **state) {
    (void)state;
    enum { SIDE = 100, N = SIDE * SIDE, HUBS = 20 };
    brt_order_request request = for_a_cpu;
    request.factorisations = request.solves = 0.01;
    for (int hubs = 0; hubs <= HUBS; hubs += HUBS) {
        join_grid(0, SIDE, SIDE, 1, 1);
        uint64_t seed = 1;
        for (int k = 0; k < 900 * hubs; k++) {
            join(N + k % hubs, random_below(&seed, N));
        }
        brt_pattern pattern = finish_pattern(N + hubs);
        shape_of(&pattern, request, BERTH_ORDER_AUTO);
        assert_int_equal(used, hubs ? BERTH_ORDER_DISSECTION : BERTH_ORDER_MINIMUM_DEGREE);
        shape_of(&pattern, request, BERTH_ORDER_MINIMUM_DEGREE);
        assert_int_equal(used, BERTH_ORDER_MINIMUM_DEGREE);
        brt_pattern_free(&pattern);
    }
}

/* Cutting along the axes takes 829/42 side^3 flops on a square, less lower terms, and has a height
 * of 3 side. */
static void dissection_finds_the_diagonals_of_a_grid(void **state) {
    (void)state;
    brt_pattern square = grid_pattern(128, 128, 1);
    brt_symbolic shape = shape_of(&square, for_a_gpu, BERTH_ORDER_DISSECTION);
    assert_true(shape.flops < 0.5 * 829 / 42 * pow(128, 3));
    assert_in_range(shape.height, 128, 3 * 128);
    brt_pattern_free(&square);
}

static void scattered_factors_end_in_one_dense_root(void **state) {
    (void)state;
    enum { FACTORS = 100, ASSETS = 5000 };
    uint64_t seed = 1;
    for (int32_t asset = FACTORS; asset < FACTORS + ASSETS; asset++) {
        join(asset, 0);
        join(asset, asset + ASSETS);
        for (int k = 0; k < 10; k++) {
            join(asset, random_below(&seed, FACTORS));
        }
    }
    brt_pattern pattern = finish_pattern(FACTORS + 2 * ASSETS);
    brt_symbolic shape = shape_of(&pattern, for_a_gpu, BERTH_ORDER_AUTO);
    assert_int_equal(shape.entries, pattern.entries + FACTORS * (FACTORS - 1) / 2);
    assert_int_equal(shape.height, FACTORS + 2);
    brt_pattern_free(&pattern);
}

/* States and constraints have the same degree once the controls are gone, but only a constraint's
 * pivot has then grown. */
static void rows_that_lost_a_leaf_go_before_their_equals(void **state) {
    (void)state;
    enum { POINTS = 500 };
    for (int32_t states = 0; states <= POINTS; states += POINTS) {
        int32_t constraints = POINTS - states;
        for (int32_t i = 0; i < POINTS; i++) {
            join(constraints + i, 2 * POINTS + i);
            for (int32_t k = 0; k < 3; k++) {
                join(constraints + i, states + (i + k) % POINTS);
            }
        }
        brt_pattern pattern = finish_pattern(3 * POINTS);
        brt_symbolic result = order(&pattern, for_a_gpu, BERTH_ORDER_DISSECTION);
        for (int32_t column = 0; column < pattern.n; column++) {
            int32_t parent = result.parent[column];
            if (parent >= 0 && result.order[parent] / POINTS == constraints / POINTS) {
                assert_true(result.order[column] >= 2 * POINTS);
            }
        }
        brt_symbolic_free(&result);
        brt_pattern_free(&pattern);
    }
}

typedef struct {
    pthread_t caller;
    double cancel_from;
    double done;
    bool orderly;
} watcher;

static int watch(const char *phase, double done, void *context) {
    (void)phase;
    watcher *w = context;
    w->orderly &= pthread_equal(w->caller, pthread_self()) && done >= w->done && done <= 1 &&
                  w->done < w->cancel_from;
    w->done = done;
    return done >= w->cancel_from;
}

static void progress_stays_on_the_calling_thread_and_can_cancel(void **state) {
    (void)state;
    brt_pattern cube = grid_pattern(30, 30, 30);
    watcher w = {pthread_self(), 2, 0, true};
    brt_order_request request = for_a_gpu;
    request.progress = (brt_progress){watch, &w};
    shape_of(&cube, request, BERTH_ORDER_DISSECTION);
    assert_true(w.orderly);

    w = (watcher){pthread_self(), 0.3, 0, true};
    request.threads = 1;
    brt_symbolic result;
    berth_error error;
    assert_int_equal(brt_order(&cube, &request, &result, &used, &error), BERTH_CANCELLED);
    assert_contains(error.message, "ordering");
    assert_true(w.orderly && w.done < 0.5);
    assert_null(result.order);
    brt_pattern_free(&cube);
}

static void every_allocation_may_fail(void **state) {
    (void)state;
    join_grid(0, 7, 7, 6, 2);
    brt_pattern pattern = finish_pattern(7 * 7 * 6 * 2);
    for (berth_ordering method = BERTH_ORDER_AUTO; method <= BERTH_ORDER_NATURAL; method++) {
        brt_order_request request = for_a_cpu;
        request.method = method;
        request.factorisations = 100;
        berth_status status = BERTH_OUT_OF_MEMORY;
        for (int64_t k = 1; status; k++) {
            brt_symbolic result;
            fail_allocation(k);
            status = brt_order(&pattern, &request, &result, &used, NULL);
            assert_int_equal(status,
                             tally_allocations().calls >= k ? BERTH_OUT_OF_MEMORY : BERTH_OK);
            if (!status) {
                brt_symbolic_free(&result);
            }
            assert_int_equal(tally_allocations().live_blocks, 0);
        }
    }
    fail_allocation(0);
    brt_pattern_free(&pattern);
}

static void real_matrices_fill_about_as_little_as_under_metis_and_amd(void **state) {
    (void)state;
    static const struct {
        const char *path;
        double metis;
        double amd;
    } known[] = {
        {"data/matrices/qp-qship12l.mtx.gz", 1.69e5, 2.71e5},
        {"data/matrices/qp-cvxqp3-l.mtx.gz", 2.21e6, 3.97e6},
        {"data/matrices/qp-cont-100.mtx.gz", 7.53e5, 7.15e5},
        {"data/matrices/qp-boyd1.mtx.gz", 8.39e5, 1.34e6},
        {"data/matrices/lp-dfl001.mtx.gz", 1.53e6, 1.84e6},
        {"data/matrices/spd-bcsstk16.mtx.gz", 7.29e5, 8.12e5},
    };
    for (size_t k = 0; k < sizeof known / sizeof *known; k++) {
        berth_matrix matrix;
        brt_matrix stored;
        berth_error error;
        assert_ok(brt_read_matrix(corpus_path(known[k].path), 1, &matrix, NULL, &error), &error);
        assert_ok(brt_import_symmetric(&matrix, 1, &stored, &error), &error);
        brt_matrix_free(&matrix);
        assert_in_range(shape_of(&stored.triangle, for_a_gpu, BERTH_ORDER_DISSECTION).entries, 1,
                        1.05 * known[k].metis);
        assert_in_range(shape_of(&stored.triangle, for_a_cpu, BERTH_ORDER_MINIMUM_DEGREE).entries,
                        1, 1.15 * known[k].amd);
        brt_release_matrix(&stored);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_method_orders_any_pattern),
        cmocka_unit_test(a_given_order_keeps_its_fill),
        cmocka_unit_test(threads_never_change_the_order),
        cmocka_unit_test(a_chain_has_no_fill_on_a_cpu_and_is_halved_for_a_gpu),
        cmocka_unit_test(a_long_band_is_eliminated_from_both_ends),
        cmocka_unit_test(the_hints_decide_whether_dissection_pays),
        cmocka_unit_test(a_factor_that_may_not_fit_is_dissected),
        cmocka_unit_test(many_cores_make_dissection_the_cheaper_ordering),
        cmocka_unit_test(minimum_degree_is_abandoned_where_it_stalls),
        cmocka_unit_test(dissection_finds_the_diagonals_of_a_grid),
        cmocka_unit_test(scattered_factors_end_in_one_dense_root),
        cmocka_unit_test(rows_that_lost_a_leaf_go_before_their_equals),
        cmocka_unit_test(progress_stays_on_the_calling_thread_and_can_cancel),
        cmocka_unit_test(every_allocation_may_fail),
        cmocka_unit_test(real_matrices_fill_about_as_little_as_under_metis_and_amd),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
