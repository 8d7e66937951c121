/* Cancelling the analysis wherever it asks. The clock leaps, so every question reaches the user. */
#include "patterns.h"
#include "support/support.h"

#include "os/cancel.h"
#include "sparse/analysis/order/order.h"
#include "sparse/factor/cpu/plan.h"

#include <time.h>

int __wrap_clock_gettime(clockid_t clock, struct timespec *now);  /* NOLINT: the linker's name */
int __wrap_clock_gettime(clockid_t clock, struct timespec *now) { /* NOLINT */
    (void)clock;
    static _Atomic time_t seconds;
    *now = (struct timespec){.tv_sec = ++seconds};
    return 0;
}

static int reports;
static int last_report;

static int count_down(const char *phase, double done, void *context) {
    (void)phase, (void)done, (void)context;
    return ++reports >= last_report;
}

static const brt_pattern *pattern;
static brt_order_request request;
static brt_symbolic elimination;

static berth_status order(berth_error *error) {
    berth_ordering used;
    brt_symbolic result;
    berth_status status = brt_order(pattern, &request, &result, &used, error);
    if (!status) {
        brt_symbolic_free(&result);
    }
    return status;
}

static berth_status plan(berth_error *error) {
    brt_phase phase;
    brt_cpu_plan result;
    brt_begin_phase(&phase, "symbolic", (brt_progress){count_down, NULL});
    berth_status status =
        brt_cpu_plan_build(pattern, &elimination, BERTH_FLOAT64, 1, &result, error);
    status = brt_end_phase(&phase, status, error);
    if (!status) {
        brt_cpu_plan_free(&result);
    }
    return status;
}

/* Returns how often the work reports when it is left alone. */
static int cancel_everywhere(berth_status (*work)(berth_error *)) {
    for (last_report = 1;; last_report += 1 + last_report / 64) {
        berth_error error;
        reports = 0;
        fail_allocation(0);
        berth_status status = work(&error);
        assert_int_equal(tally_allocations().live_blocks, 0);
        if (reports < last_report) {
            assert_ok(status, &error);
            return reports;
        }
        assert_int_equal(status, BERTH_CANCELLED);
        assert_int_equal(reports, last_report);
    }
}

/* A chain under a few long rows, which minimum degree reads again at most pivots. */
static brt_pattern chain_with_hubs(int32_t n) {
    uint64_t seed = 1;
    for (int32_t v = 9; v < n; v++) {
        join(v - 1, v);
        join(random_below(&seed, 8), v);
    }
    return finish_pattern(n);
}

static void every_ordering_stops_cleanly(void **state) {
    (void)state;
    join_grid(0, 11, 11, 11, 2);
    brt_pattern patterns[3] = {finish_pattern(2 * 11 * 11 * 11)};
    patterns[1] = grid_pattern(18, 18, 18);
    patterns[2] = chain_with_hubs(5000);
    for (pattern = patterns; pattern < patterns + 3; pattern++) {
        for (berth_ordering method = BERTH_ORDER_AUTO; method <= BERTH_ORDER_NATURAL; method++) {
            request =
                (brt_order_request){.method = method, .threads = 1, .progress = {count_down, NULL}};
            assert_true(cancel_everywhere(order) > 2 * pattern->n / 1024);
        }
    }
    request =
        (brt_order_request){BERTH_ORDER_DISSECTION, .threads = 3, .progress = {count_down, NULL}};
    pattern = &patterns[1];
    cancel_everywhere(order);
    for (int k = 0; k < 3; k++) {
        brt_pattern_free(&patterns[k]);
    }
}

static void the_symbolic_phase_stops_cleanly(void **state) {
    (void)state;
    brt_pattern grid = grid_pattern(100, 100, 1);
    berth_ordering used;
    pattern = &grid;
    request = (brt_order_request){.method = BERTH_ORDER_MINIMUM_DEGREE, .threads = 1};
    assert_int_equal(brt_order(pattern, &request, &elimination, &used, NULL), BERTH_OK);
    assert_true(cancel_everywhere(plan) > 5 * grid.n / 1024);
    brt_symbolic_free(&elimination);
    brt_pattern_free(&grid);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_ordering_stops_cleanly),
        cmocka_unit_test(the_symbolic_phase_stops_cleanly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
