/* The time of a whole analysis with default options, and how it grows with the matrix.
 *
 *     bench-cpu_analysis DEVICE MATRIX...
 *
 * OMP_NUM_THREADS sets the count of threads. A time is the median of three. Exits with 1 if
 * control2d-1800 takes over 12 times as long as control2d-600, which has a ninth of its size. */
#include "base/clock.h"
#include "sparse/matrix/market.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { RUNS = 3, MOST_GROWTH = 12 };

static berth_error error;

static void require(berth_status status) {
    if (status) {
        fprintf(stderr, "bench-cpu_analysis: %s\n", error.message);
        exit(2);
    }
}

static double analysis_ms(const char *device, const char *path) {
    berth_matrix matrix;
    berth_options options = {.size = sizeof options, .device = device};
    berth_statistics facts = {.size = sizeof facts};
    require(brt_read_matrix(path, omp_get_max_threads(), &matrix, &error));
    /* A GPU's context ends with its last solver, so that one is kept and only one run starts it. */
    static berth_solver *last;
    double ms[RUNS];
    for (int run = 0; run < RUNS; run++) {
        berth_solver *solver;
        double start = brt_now_ms();
        require(berth_analyse(&matrix, &options, &solver, &error));
        ms[run] = brt_now_ms() - start;
        berth_solver_free(last);
        last = solver;
    }
    require(berth_read_statistics(last, &facts, &error));
    brt_matrix_free(&matrix);
    double median = fmax(fmin(ms[0], ms[1]), fmin(fmax(ms[0], ms[1]), ms[2]));
    const char *name = basename(path);
    printf("| %.*s | %.0f | %s | %.3g | %.3g |\n", (int)strcspn(name, "."), name, median,
           facts.ordering == BERTH_ORDER_DISSECTION ? "nd" : "amd", (double)facts.factor_entries,
           facts.flops);
    fflush(stdout);
    return median;
}

int main(int argc, char **argv) {
    if (argc < 3 || argv[1][0] == '-') {
        fputs("usage: bench-cpu_analysis DEVICE MATRIX...\n", stderr);
        return 2;
    }
    puts("| matrix | analyse ms | ordering | nnz(L) | flops |\n|---|--:|---|--:|--:|");
    double small_ms = NAN;
    double large_ms = NAN;
    for (int i = 2; i < argc; i++) {
        double ms = analysis_ms(argv[1], argv[i]);
        small_ms = strstr(basename(argv[i]), "control2d-600") ? ms : small_ms;
        large_ms = strstr(basename(argv[i]), "control2d-1800") ? ms : large_ms;
    }
    double growth = large_ms / small_ms;
    if (!isnan(growth)) {
        printf("\nGrowth: %.1f times%s\n", growth, growth > MOST_GROWTH ? ", goal MISSED" : "");
    }
    return growth > MOST_GROWTH;
}
