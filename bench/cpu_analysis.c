/* The time of a whole analysis with default options, and how it grows with the matrix.
 *
 *     bench-cpu_analysis DEVICE SMALL LARGE [SMALL LARGE]...
 *
 * Each is the first of its process, as a user's is; the device's start is left out. OMP_NUM_THREADS
 * sets the count of threads. Exits with 1 if, for any pair of matrices, the time grows by over 1.5
 * times as much as the number of unknowns. */
#include "base/error.h"
#include "os/clock.h"
#include "os/threads.h"
#include "sparse/matrix/market.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_GROWTH 1.5

static berth_error error;

static void require(berth_status status) {
    if (status) {
        fprintf(stderr, "bench-cpu_analysis: %s\n", error.message);
        exit(2);
    }
}

/* The solver is kept, since a GPU's context ends with its last user. */
static void start_device(const berth_options *options) {
    static berth_solver *solver;
    const int32_t starts[] = {0, 1};
    berth_matrix matrix = {
        .rows = 1, .cols = 1, .kind = BERTH_SYMMETRIC, .starts = starts, .indices = starts};
    require(berth_analyse(&matrix, options, &solver, &error));
}

static double ms_per_unknown(const char *device, const char *path) {
    berth_matrix matrix;
    berth_solver *solver;
    berth_options options = {.size = sizeof options, .device = device};
    berth_statistics facts = {.size = sizeof facts};
    require(brt_read_matrix(path, brt_thread_count(0), &matrix, NULL, &error));
    start_device(&options);
    double start = brt_now_ms();
    require(berth_analyse(&matrix, &options, &solver, &error));
    double ms = brt_now_ms() - start;
    require(berth_read_statistics(solver, &facts, &error));
    const char *name = basename(path);
    printf("| %.*s | %.0f | %s | %.3g | %.3g |\n",
           (int)(strstr(name, ".mtx") ? strstr(name, ".mtx") - name : INT16_MAX), name, ms,
           facts.ordering == BERTH_ORDER_DISSECTION ? "nd" : "amd", (double)facts.factor_entries,
           facts.flops);
    berth_solver_free(solver);
    ms /= (double)matrix.rows;
    brt_matrix_free(&matrix);
    return ms;
}

static double in_a_fresh_process(const char *device, const char *path) {
    int ends[2];
    double ms;
    fflush(stdout);
    require(pipe(ends) ? brt_fail(&error, BERTH_SYSTEM_ERROR, "cannot make a pipe") : BERTH_OK);
    if (fork() == 0) {
        ms = ms_per_unknown(device, path);
        exit(write(ends[1], &ms, sizeof ms) != sizeof ms);
    }
    close(ends[1]);
    if (read(ends[0], &ms, sizeof ms) != sizeof ms) {
        require(brt_fail(&error, BERTH_SYSTEM_ERROR, "no time for %s", path));
    }
    close(ends[0]);
    wait(NULL);
    return ms;
}

int main(int argc, char **argv) {
    if (argc < 4 || argc % 2 || argv[1][0] == '-') {
        fputs("usage: bench-cpu_analysis DEVICE SMALL LARGE [SMALL LARGE]...\n", stderr);
        return 2;
    }
    puts("| matrix | analyse ms | ordering | nnz(L) | flops |\n|---|--:|---|--:|--:|");
    double worst = 0;
    const char *name = "";
    for (int i = 2; i < argc; i += 2) {
        const double small = in_a_fresh_process(argv[1], argv[i]);
        const double growth = in_a_fresh_process(argv[1], argv[i + 1]) / small;
        name = growth > worst ? basename(argv[i + 1]) : name;
        worst = growth > worst ? growth : worst;
    }
    printf("\nThe time for each unknown grows most for %s: %.2f times%s\n", name, worst,
           worst > MOST_GROWTH ? ", goal MISSED" : "");
    return worst > MOST_GROWTH;
}
