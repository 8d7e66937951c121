/* The solver in a caller's graph. It is linked with a stand-in, on which a wait, a copy to the host
 * or an allocation spoils a capture. */
#include "hip/programs.h"
#include "hip/stand-in/machine.h"
#include "sparse/systems.h"

#include <berth/devices.h>

#include <hip/hip_runtime_api.h>
#include <stdlib.h>

#define HIP(call) assert_int_equal(call, hipSuccess)

enum { COLUMNS = 5 };

static hipStream_t stream;
static test_system *matrix;
static berth_solver *solver;
static double *values;
static double *b;
static double *x;
static const berth_solve_options unrefined = {sizeof unrefined, .refinement_steps = -1};

static void copy(void *to, const void *from, int64_t count) {
    HIP(hipMemcpy(to, from, (size_t)count * sizeof(double), hipMemcpyDefault));
}

static void start(berth_options options) {
    matrix = grid_system(6);
    const berth_matrix lower = lower_triplets(matrix);
    HIP(hipStreamCreate(&stream));
    HIP(hipMalloc((void **)&values, matrix->entries * sizeof *values));
    HIP(hipMalloc((void **)&b, sizeof *b * COLUMNS * matrix->n));
    HIP(hipMalloc((void **)&x, sizeof *x * COLUMNS * matrix->n));
    options.size = sizeof options;
    options.device = "hip";
    options.stream = stream;
    OK(berth_analyse(&lower, &options, &solver, &error));
    OK(berth_factor(solver, matrix->values, &error));
    HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
}

static hipGraphExec_t end_capture(void) {
    hipGraph_t graph;
    hipGraphExec_t executable;
    HIP(hipStreamEndCapture(stream, &graph));
    HIP(hipGraphInstantiate(&executable, graph, NULL, NULL, 0));
    HIP(hipGraphDestroy(graph));
    return executable;
}

static void finish(hipGraphExec_t graph) {
    berth_solver_free(solver);
    HIP(hipGraphExecDestroy(graph) | hipFree(values) | hipFree(b) | hipFree(x));
    assert_int_equal(ledger.live_objects, 0);
}

static void assert_replays(hipGraphExec_t graph, double scale) {
    const int64_t count = (int64_t)COLUMNS * matrix->n;
    const double *given = random_vector(count);
    double *found = held(count, sizeof *found);
    for (int k = 0; k < matrix->entries; k++) {
        matrix->values[k] *= scale;
    }
    copy(values, matrix->values, matrix->entries);
    copy(b, given, count);
    HIP(hipGraphLaunch(graph, stream));
    copy(found, x, count);
    for (int64_t at = 0; at < count; at += matrix->n) {
        assert_backward_error(matrix, given + at, found + at, 1e-9);
    }
}

static hipGraphExec_t capture_both(berth_options options) {
    start(options);
    OK(berth_factor(solver, values, &error));
    OK(berth_solve_with(solver, &unrefined, b, x, COLUMNS, &error));
    return end_capture();
}

static void a_graph_factors_and_solves_with_new_arrays(void **state) {
    (void)state;
    const berth_options cases[] = {{0},
                                   {.right_hand_sides = COLUMNS},
                                   {.pivoting = BERTH_PIVOTING_ALWAYS},
                                   {.method = BERTH_METHOD_LU}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        hipGraphExec_t graph = capture_both(cases[i]);
        assert_replays(graph, 3);
        assert_replays(graph, -0.5);
        finish(graph);
    }
}

static void later_calls_see_the_graphs_factor_and_keep_its_plan(void **state) {
    (void)state;
    hipGraphExec_t graph = capture_both((berth_options){0});
    int64_t inertia[3];
    for (int sign = 1; sign <= 2; sign++) {
        assert_replays(graph, -1);
        double *zeros = held(matrix->n, sizeof *zeros);
        OK(berth_refactor_diagonal(solver, zeros, &error)); /* which would otherwise plan again */
        assert_replays(graph, 1);
        OK(berth_inertia(solver, 0, inertia, &error));
        assert_int_equal(inertia[sign % 2], matrix->positive);
        assert_int_equal(inertia[2], 0);
        OK(berth_solve(solver, b, x, COLUMNS, &error));
    }
    finish(graph);
}

static void assert_refused(berth_status status, const char *words) {
    assert_int_equal(status, BERTH_UNSUPPORTED);
    assert_contains(error.message, words);
}

static void what_needs_the_host_is_refused_and_spares_the_capture(void **state) {
    (void)state;
    start((berth_options){0});
    double *on_host = random_vector(matrix->n);
    assert_refused(berth_solve(solver, b, x, 1, &error), "refinement");
    assert_refused(berth_factor(solver, matrix->values, &error), "on the host");
    assert_refused(berth_solve_with(solver, &unrefined, on_host, x, 1, &error), "from the host");
    OK(berth_solve_with(solver, &unrefined, b, x, COLUMNS, &error));
    hipGraphExec_t graph = end_capture();
    assert_replays(graph, 1);
    finish(graph);

    start((berth_options){.method = BERTH_METHOD_MINRES});
    assert_refused(berth_factor(solver, values, &error), "only ldl and lu");
    assert_refused(berth_solve_with(solver, &unrefined, b, x, 1, &error), "Krylov");
    finish(end_capture());
}

int main(int argc, char **argv) {
    berth_probe_main(argc, argv);
    setenv("STAND_IN_TARGETS", "gfx906", 1);
    setenv("BERTH_FAST_PATHS", "all", 1); /* so that the solver has graphs of its own */
    const struct CMUnitTest tests[] = {
        TEST(a_graph_factors_and_solves_with_new_arrays),
        TEST(later_calls_see_the_graphs_factor_and_keep_its_plan),
        TEST(what_needs_the_host_is_refused_and_spares_the_capture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
