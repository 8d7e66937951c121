/* The solver on a card whose allocations succeed far beyond its budget: HIP has 2 GiB. */
#include "support/support.h"

#include "base/numbers.h"
#include "device/gpu.h"
#include "sparse/driver/placement/budget.h"

#include <berth/sparse.h>

#include <math.h>

enum { SIDE = 110, N = SIDE * SIDE, ENTRIES = 3 * N - 2 * SIDE };

static berth_error error;

static void set_card(const char *budget, const char *in_use) {
    char text[256];
    snprintf(text, sizeof text,
             "wddm/count=1\nwddm/0/luid=1\nwddm/0/vendor=0x1002\nwddm/0/dedicated=2G\n"
             "wddm/0/budget=%s\nwddm/0/dedicated_in_use=%s\n",
             budget, in_use);
    setenv("STAND_IN_SCRIPT", scratch_file("script", text), 1);
}

static void an_allocation_that_would_spill_fails(void **state) {
    (void)state;
    brt_gpu *gpu;
    void *array;
    set_card("100M", "0");
    assert_ok(brt_gpu_open(&(brt_gpu_request){.api = BRT_HIP}, &gpu, &error), &error);
    assert_true(brt_gpu_traits_of(gpu)->launch_flops < INT64_MAX);
    assert_int_equal(brt_gpu_allocate(gpu, 101 * BRT_MIB, &array, &error), BERTH_OUT_OF_MEMORY);
    assert_contains(error.message, "has 100 MiB available");
    assert_ok(brt_gpu_allocate(gpu, 64 * BRT_MIB, &array, &error), &error);
    brt_gpu_release(gpu, array);

    set_card("2G", "2000M"); /* another program has started */
    assert_int_equal(brt_gpu_allocate(gpu, 64 * BRT_MIB, &array, &error), BERTH_OUT_OF_MEMORY);
    assert_contains(error.message, "has 48 MiB available");
    brt_gpu_close(gpu);
}

/* Solves a grid's Laplacian, and returns the most that it held on the card. */
static int64_t solve_on_card(void) {
    static int32_t rows[ENTRIES], columns[ENTRIES];
    static double values[ENTRIES], b[N], x[N];
    int count = 0;
    for (int i = 0; i < N; i++) {
        b[i] = 5;
    }
    for (int i = 0; i < N; i++) {
        const int others[] = {i, i % SIDE ? i - 1 : -1, i - SIDE};
        for (int k = 0; k < 3; k++) {
            if (others[k] >= 0) {
                rows[count] = i, columns[count] = others[k], values[count++] = k ? -1 : 5;
                b[i] -= k > 0, b[others[k]] -= k > 0;
            }
        }
    }
    const berth_matrix matrix = {N,
                                 N,
                                 BERTH_TRIPLETS,
                                 BERTH_SYMMETRIC,
                                 BERTH_LOWER,
                                 .indices = rows,
                                 .column_indices = columns,
                                 .entries = ENTRIES};
    berth_solver *solver;
    berth_statistics statistics = {.size = sizeof statistics};
    assert_ok(berth_analyse(&matrix, &(berth_options){sizeof(berth_options), .device = "hip"},
                            &solver, &error),
              &error);
    assert_ok(berth_factor(solver, values, &error), &error);
    assert_ok(berth_solve(solver, b, x, 1, &error), &error);
    assert_ok(berth_read_statistics(solver, &statistics, &error), &error);
    berth_solver_free(solver);
    for (int i = 0; i < N; i++) {
        if (!(fabs(x[i] - 1) < 1e-12)) {
            fail_msg("x[%d] is %.17g", i, x[i]);
        }
    }
    return statistics.device_bytes;
}

static void the_plan_keeps_under_the_budget(void **state) {
    (void)state;
    char budget[24];
    set_card("2G", "0");
    const int64_t whole = solve_on_card();
    /* The solver leaves the driver half of so small a budget. */
    snprintf(budget, sizeof budget, "%lld", 2 * (long long)(whole - 1));
    set_card(budget, "0");
    assert_in_range(solve_on_card(), 1, whole - 1);
}

/* An APU with a carve-out that is larger than any host's free RAM. */
static void a_carve_out_is_not_charged_to_the_host(void **state) {
    (void)state;
    setenv("STAND_IN_SCRIPT",
           scratch_file("script",
                        "wddm/count=1\nwddm/0/luid=1\nwddm/0/vendor=0x1002\n"
                        "wddm/0/integrated=1\nwddm/0/dedicated=9000G\nwddm/0/shared=1G\n"),
           1);
    brt_place place = {.spelling = "hip:0"};
    brt_budget budget;
    assert_ok(brt_gpu_open(&(brt_gpu_request){.api = BRT_HIP}, &place.gpu, &error), &error);
    assert_ok(brt_read_budget(&place, 0, &budget, &error), &error);
    brt_needs needs = {.device_bytes = 8000 * BRT_GIB};
    assert_ok(brt_check_budget(&place, &budget, &needs, &error), &error);
    needs.device_bytes = 9002 * BRT_GIB;
    assert_int_equal(brt_check_budget(&place, &budget, &needs, &error), BERTH_OUT_OF_MEMORY);
    brt_gpu_close(place.gpu);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_allocation_that_would_spill_fails),
                                       cmocka_unit_test(a_carve_out_is_not_charged_to_the_host),
                                       cmocka_unit_test(the_plan_keeps_under_the_budget)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
