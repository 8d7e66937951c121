/* Berth's orderings beside METIS's, Scotch's and SuiteSparse's, on the same matrices in one run.
 *
 *     bench-ordering [--threads N] [--runs N] [--alone] [--log] MATRIX...
 *
 * Every time covers the way from the pattern to the column counts, and is the least of the runs.
 * --alone leaves the peers out, and --log prints the time of each step.
 * Exits with 1 if a goal is missed. */
#include "base/memory.h"
#include "os/clock.h"
#include "os/library.h"
#include "sparse/analysis/order/order.h"
#include "sparse/factor/factor.h"
#include "sparse/matrix/market.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int nested_dissection(int32_t *n, int32_t *starts, int32_t *neighbours, int32_t *weights,
                              int32_t *options, int32_t *order, int32_t *inverse);
typedef int approximate_degree(int32_t n, const int32_t *starts, const int32_t *rows,
                               int32_t *order, double *control, double *information);

enum { DISSECTION, DEGREE, FOR_A_GPU, METIS, SCOTCH, AMD, METHODS };
enum { MS, ENTRIES, FLOPS, HEIGHT, FIGURES };

static const char *const method_names[METHODS] = {"dissection", "degree", "for a GPU",
                                                  "METIS",      "Scotch", "AMD"};

static struct {
    nested_dissection *metis;
    nested_dissection *scotch;
    approximate_degree *amd;
} peers;

static berth_error error;

static void require(berth_status status) {
    if (status) {
        fprintf(stderr, "bench-ordering: %s\n", error.message);
        exit(2);
    }
}

static void print_line(berth_log_level level, const char *line, void *context) {
    (void)level;
    (void)context;
    printf("    %s\n", line);
}

static void load_peer(const char *soname, const char *name, void *function) {
    void *library;
    require(brt_library_open((const char *[]){soname, NULL}, &library, &error));
    require(brt_library_bind(library, (const char *[]){name, NULL}, function, &error));
}

static bool dissect_with(nested_dissection *peer, const brt_pattern *pattern, int32_t *order) {
    int32_t n = pattern->n;
    brt_graph graph;
    int32_t *starts = BRT_NEW(int32_t, (int64_t)n + 1);
    bool ok = brt_graph_of_pattern(pattern, 1, &graph) && starts && graph.size <= INT32_MAX;
    if (ok) {
        for (int32_t v = 0; v < n; v++) {
            starts[v] = (int32_t)graph.rowptr[v];
        }
        starts[n] = (int32_t)graph.size;
        ok = peer(&n, starts, graph.neighbours, NULL, NULL, order, graph.weights) == 1;
    }
    brt_free(starts);
    brt_graph_free(&graph);
    return ok;
}

static void order_by_peer(int method, const brt_pattern *pattern, int threads,
                          brt_symbolic *result) {
    int32_t *order = BRT_NEW(int32_t, pattern->n);
    bool ok = order &&
              (method == AMD
                   ? peers.amd(pattern->n, pattern->colptr, pattern->rows, order, NULL, NULL) >= 0
                   : dissect_with(method == METIS ? peers.metis : peers.scotch, pattern, order));
    require(ok ? brt_eliminate(pattern, order, threads, result, &error)
               : brt_fail(&error, BERTH_SYSTEM_ERROR, "%s failed", method_names[method]));
    brt_free(order);
}

static void order_by_berth(int method, const brt_pattern *pattern, int threads,
                           brt_symbolic *result) {
    brt_order_request request = {.threads = threads};
    if (method == FOR_A_GPU) {
        request.speeds = brt_gpu_speeds();
        request.factorisations = 100;
        request.solves = 1000;
    } else {
        request.method = method == DEGREE ? BERTH_ORDER_MINIMUM_DEGREE : BERTH_ORDER_DISSECTION;
    }
    berth_ordering used;
    require(brt_order(pattern, &request, result, &used, &error));
}

static void measure(int method, const brt_pattern *pattern, int threads, int runs,
                    double figures[FIGURES]) {
    figures[MS] = INFINITY;
    for (int run = 0; run < runs; run++) {
        brt_symbolic result;
        double start = brt_now_ms();
        (method < METIS ? order_by_berth : order_by_peer)(method, pattern, threads, &result);
        figures[MS] = fmin(figures[MS], brt_now_ms() - start);
        figures[ENTRIES] = (double)result.entries;
        figures[FLOPS] = result.flops;
        figures[HEIGHT] = result.height;
        brt_symbolic_free(&result);
    }
}

/* Prints the geometric means of one method's figures over another's, and checks the goals. */
static bool compare(double logs[METHODS][FIGURES], int matrices, int ours, int theirs,
                    double most_ms, double most_entries) {
    double ratios[FIGURES];
    for (int f = 0; f < FIGURES; f++) {
        ratios[f] = exp((logs[ours][f] - logs[theirs][f]) / matrices);
    }
    bool met = ratios[MS] <= most_ms && ratios[ENTRIES] <= most_entries;
    printf("%-10s over %-21s %9.2f %9.2f %9.2f %8.2f  %s\n", method_names[ours],
           method_names[theirs], ratios[MS], ratios[ENTRIES], ratios[FLOPS], ratios[HEIGHT],
           met ? "met" : "MISSED");
    return met;
}

static void race(const char *path, int methods, int threads, int runs,
                 double logs[METHODS][FIGURES]) {
    berth_matrix matrix;
    brt_matrix stored;
    require(brt_read_matrix(path, threads, &matrix, NULL, &error));
    require(brt_import_symmetric(&matrix, threads, &stored, &error));
    brt_matrix_free(&matrix);
    const char *name = basename(path);
    for (int method = 0; method < methods; method++) {
        double figures[FIGURES];
        measure(method, &stored.triangle, threads, runs, figures);
        printf("%-26.*s %-10s %9.1f %9.3g %9.3g %8.0f\n", (int)strcspn(name, "."), name,
               method_names[method], figures[MS], figures[ENTRIES], figures[FLOPS],
               figures[HEIGHT]);
        fflush(stdout);
        for (int f = 0; f < FIGURES; f++) {
            logs[method][f] += log(figures[f]);
        }
    }
    brt_release_matrix(&stored);
}

int main(int argc, char **argv) {
    static const struct option options[] = {{"threads", required_argument, NULL, 't'},
                                            {"runs", required_argument, NULL, 'r'},
                                            {"alone", no_argument, NULL, 'a'},
                                            {"log", no_argument, NULL, 'l'},
                                            {0}};
    int threads = 1;
    int runs = 1;
    int methods = METHODS;
    int option;
    while ((option = getopt_long(argc, argv, "", options, NULL)) != -1 && option != '?') {
        if (option == 'a') {
            methods = METIS;
        } else if (option == 'l') {
            berth_set_log(&(berth_log){print_line, NULL});
        } else {
            *(option == 't' ? &threads : &runs) = (int)strtol(optarg, NULL, 10);
        }
    }
    if (option == '?' || optind == argc || threads < 1 || runs < 1) {
        fputs("usage: bench-ordering [--threads N] [--runs N] [--alone] [--log] MATRIX...\n",
              stderr);
        return 2;
    }
    if (methods == METHODS) {
        load_peer("libmetis.so.5", "METIS_NodeND", &peers.metis);
        load_peer("libscotchmetisv5.so", "METIS_NodeND", &peers.scotch);
        load_peer("libamd.so", "amd_order", &peers.amd);
    }
    printf("%-26s %-10s %9s %9s %9s %8s\n", "matrix", "method", "ms", "nnz(L)", "flops", "height");
    double logs[METHODS][FIGURES] = {{0}};
    for (int k = optind; k < argc; k++) {
        race(argv[k], methods, threads, runs, logs);
    }
    bool met = true;
    if (methods == METHODS) {
        met &= compare(logs, argc - optind, DISSECTION, METIS, 1, 1.15);
        met &= compare(logs, argc - optind, FOR_A_GPU, METIS, 1, 1.15);
        met &= compare(logs, argc - optind, DISSECTION, SCOTCH, 1, 1);
        met &= compare(logs, argc - optind, DEGREE, AMD, 1, 1);
    }
    return !met;
}
