/* What threads gain on the CPU: one solver refactors and solves with them, and another without.
 *
 *     bench-cpu_threads MATRIX...
 *
 * OMP_NUM_THREADS sets the count. A time is the least of the runs that start within a second.
 * Nearly all of a long run is its two factorisations on one thread.
 * Exits with 1 if the bits differ, or if lap3d-100 gains under 6 times from 16 threads or more. */
#include "base/error.h"
#include "base/memory.h"
#include "os/clock.h"
#include "os/threads.h"
#include "sparse/matrix/market.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { GOAL_THREADS = 16, GOAL_GAIN = 6, MS_PER_PHASE = 1000 };

typedef struct {
    double refactor_ms;
    double solve_ms;
    double *x;
    berth_statistics facts;
} outcome;

static berth_error error;

static void require(berth_status status) {
    if (status) {
        fprintf(stderr, "bench-cpu_threads: %s\n", error.message);
        exit(2);
    }
}

/* Solves into x, with the first values as b; or, without x, factors. */
static double least_ms(berth_solver *solver, const berth_matrix *matrix, double *x) {
    double least = INFINITY;
    for (double end = brt_now_ms() + MS_PER_PHASE, start; (start = brt_now_ms()) < end;) {
        require(x ? berth_solve(solver, matrix->values, x, 1, &error)
                  : berth_factor(solver, matrix->values, &error));
        least = fmin(least, brt_now_ms() - start);
    }
    return least;
}

static outcome measure(const berth_matrix *matrix, bool threaded) {
    outcome result = {.x = BRT_NEW(double, matrix->rows), .facts.size = sizeof result.facts};
    require(result.x ? BERTH_OK : brt_no_memory(&error, "the solution"));
    berth_solver *solver;
    berth_options options = {.size = sizeof options,
                             .device = "cpu",
                             .threads = threaded ? 0 : 1,
                             .refinement_steps = -1};
    require(berth_analyse(matrix, &options, &solver, &error));
    require(berth_factor(solver, matrix->values, &error));
    require(berth_read_statistics(solver, &result.facts, &error));
    result.refactor_ms = least_ms(solver, matrix, NULL);
    fprintf(stderr, "refactored %s in %.4g ms\n", threaded ? "with threads" : "alone",
            result.refactor_ms);
    result.solve_ms = least_ms(solver, matrix, result.x);
    berth_solver_free(solver);
    return result;
}

static bool compare(const char *path) {
    berth_matrix matrix;
    require(brt_read_matrix(path, brt_thread_count(0), &matrix, NULL, &error));
    if (matrix.entries < matrix.rows) {
        require(brt_fail(&error, BERTH_UNSUPPORTED, "%s has fewer entries than rows", path));
    }
    outcome team = measure(&matrix, true);
    outcome alone = measure(&matrix, false);
    berth_statistics facts = team.facts;

    const char *name = basename(path);
    double gain = alone.refactor_ms / team.refactor_ms;
    bool same = memcmp(team.x, alone.x, (size_t)matrix.rows * sizeof(double)) == 0;
    bool slow = strstr(name, "lap3d-100") && facts.threads >= GOAL_THREADS && gain < GOAL_GAIN;
    printf("| %.*s | %d | %.4g | %.0f | %.1f | %.4g | %.1f | %s%s |\n", (int)strcspn(name, "."),
           name, facts.threads, team.refactor_ms, facts.flops / team.refactor_ms * 1e-6, gain,
           team.solve_ms, alone.solve_ms / team.solve_ms, same ? "same" : "DIFFERENT",
           slow ? ", goal MISSED" : "");
    fflush(stdout);
    brt_matrix_free(&matrix);
    brt_free(team.x);
    brt_free(alone.x);
    return same && !slow;
}

int main(int argc, char **argv) {
    if (argc < 2 || argv[1][0] == '-') {
        fputs("usage: bench-cpu_threads MATRIX...\n", stderr);
        return 2;
    }
    puts("| matrix | threads | refactor ms | GFLOP/s | gain | solve ms | gain | bits |\n"
         "|---|--:|--:|--:|--:|--:|--:|---|");
    bool met = true;
    for (int i = 1; i < argc; i++) {
        met &= compare(argv[i]);
    }
    return !met;
}
