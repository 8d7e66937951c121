#include "cli/solver_options.h"

#include "base/numbers.h"
#include "cli/iterative_options.h"
#include "cli/signals.h"
#include "sparse/matrix/market.h"
#include "sparse/solver.h"
#include "sparse/threads.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

/* Up to this many, empty rows are left for the factorisation to find. */
enum { MOST_EMPTY_ROWS = 1000000 };

static const char *const ordering_names[] = {"auto", "amd", "nd", "natural", "given"};

const char *ordering_name(berth_ordering ordering) {
    return ordering_names[ordering];
}

static void set_ordering(const char *text, berth_options *options) {
    options->ordering = BERTH_ORDER_AUTO;
    options->ordering_file = text;
    for (int method = BERTH_ORDER_AUTO; method < BERTH_ORDER_GIVEN; method++) {
        if (strcmp(text, ordering_names[method]) == 0) {
            options->ordering = (berth_ordering)method;
            options->ordering_file = NULL;
        }
    }
}

int count_option(char **argv, const char *name, int64_t most, int64_t *count) {
    return cli_parse_integer(optarg, 1, most, count)
               ? EXIT_DONE
               : cli_usage_error(argv[0], "%s takes a whole number from 1 to %" PRId64 ", not '%s'",
                                 name, most, optarg);
}

int word_option(char **argv, const char *name, const char *const *words, int *index) {
    char list[256] = "";
    for (int i = 0; words[i]; i++) {
        if (strcmp(optarg, words[i]) == 0) {
            *index = i;
            return EXIT_DONE;
        }
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s",
                 i == 0         ? ""
                 : words[i + 1] ? ", "
                                : " or ",
                 words[i]);
    }
    return cli_usage_error(argv[0], "%s is %s, not '%s'", name, list, optarg);
}

/* The methods after GMRES only apply a preconditioner, so they solve no system. */
static int method_option(char **argv, solver_flags *flags) {
    const char *names[BERTH_METHOD_IC0 + 2] = {0};
    int last = flags->takes_preconditioners ? BERTH_METHOD_IC0 : BERTH_METHOD_GMRES;
    for (int method = 0; method <= last; method++) {
        names[method] = brt_method_name((berth_method)method);
    }
    int method = 0;
    int status = word_option(argv, "--method", names, &method);
    flags->options.method = (berth_method)method;
    return status;
}

int solver_option(int option, char **argv, solver_flags *flags) {
    switch (option) {
    case OPTION_DEVICE:
        flags->options.device = optarg;
        return EXIT_DONE;
    case OPTION_METHOD:
        return method_option(argv, flags);
    case OPTION_PIVOTING: {
        int pivoting = 0;
        int status = word_option(argv, "--pivoting",
                                 (const char *[]){"auto", "never", "always", NULL}, &pivoting);
        flags->options.pivoting = (berth_pivoting)pivoting;
        return status;
    }
    case OPTION_THREADS: {
        int64_t threads;
        int status = count_option(argv, "--threads", BRT_MOST_THREADS, &threads);
        flags->options.threads = (int)threads;
        return status;
    }
    case OPTION_PRECISION:
        flags->options.precision = strcmp(optarg, "single") == 0 ? BERTH_SINGLE : BERTH_DOUBLE;
        return flags->options.precision == BERTH_SINGLE || strcmp(optarg, "double") == 0
                   ? EXIT_DONE
                   : cli_usage_error(argv[0], "--precision is double or single, not '%s'", optarg);
    case OPTION_MEMORY_LIMIT:
        return cli_parse_size(optarg, 1, &flags->options.memory_limit) &&
                       flags->options.memory_limit > 0
                   ? EXIT_DONE
                   : cli_usage_error(argv[0],
                                     "--memory-limit takes a size such as 512M or 4G, not '%s'",
                                     optarg);
    case OPTION_ORDERING:
        set_ordering(optarg, &flags->options);
        return EXIT_DONE;
    case OPTION_SAVE_ORDERING:
        flags->save_ordering = optarg;
        return EXIT_DONE;
    case OPTION_SYMMETRIC:
        flags->symmetric = true;
        return EXIT_DONE;
    case OPTION_JSON:
        flags->json = true;
        return EXIT_DONE;
    default:
        return cli_option_error(option, argv);
    }
}

static berth_status settle_triangle(const char *path, const solver_flags *flags,
                                    berth_matrix *matrix, berth_error *error) {
    const int32_t *rows = matrix->indices;
    const int32_t *columns = matrix->column_indices;
    bool above = false;
    bool below = false;
    bool has_nonzero = false;
    for (int64_t k = 0; k < matrix->entries; k++) {
        above |= rows[k] < columns[k];
        below |= rows[k] > columns[k];
        has_nonzero |= rows[k] != columns[k] && matrix->values[k] != 0;
    }
    if (above == below || !has_nonzero) {
        return BERTH_OK;
    }
    if (flags->symmetric) {
        matrix->kind = BERTH_SYMMETRIC;
        matrix->triangle = above ? BERTH_UPPER : BERTH_LOWER;
        return BERTH_OK;
    }
    berth_error hint;
    brt_describe(&hint, BERTH_NOT_SYMMETRIC,
                 "%s is marked general and has entries only %s the diagonal; if they stand for a "
                 "symmetric matrix, add --symmetric",
                 path, above ? "above" : "below");
    if (flags->options.method == BERTH_METHOD_AUTO) {
        brt_log(BERTH_LOG_WARNING, "solving a triangular system: %s", hint.message);
    }
    return flags->options.method == BERTH_METHOD_LDL ? brt_pass_on(error, &hint) : BERTH_OK;
}

berth_status read_system(const char *path, const solver_flags *flags, berth_matrix *matrix,
                         berth_error *error) {
    berth_status status =
        brt_read_matrix(path, brt_thread_count(flags->options.threads), matrix, error);
    if (status) {
        return status;
    }
    bool is_square = matrix->rows == matrix->cols;
    if (brt_max(matrix->rows, matrix->cols) > 2 * matrix->entries + MOST_EMPTY_ROWS) {
        return brt_fail(error, BERTH_BAD_FILE,
                        "%s claims %" PRId64 " %s, but with %" PRId64 " entries most are empty%s",
                        path, brt_max(matrix->rows, matrix->cols),
                        matrix->rows < matrix->cols ? "columns" : "rows", matrix->entries,
                        is_square ? " and the matrix is singular" : "");
    }
    if (!is_square && flags->symmetric) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "%s is %" PRId64 " by %" PRId64 ", so it cannot be symmetric", path,
                        matrix->rows, matrix->cols);
    }
    bool takes_one_side = flags->options.method >= BERTH_METHOD_TRIANGULAR && !flags->symmetric;
    return matrix->kind == BERTH_GENERAL && is_square && !takes_one_side
               ? settle_triangle(path, flags, matrix, error)
               : BERTH_OK;
}

typedef struct {
    berth_triangle side;
    bool transposes;
    const double *x;
    double *y;
    double *row_sums;
} product;

static void add_entry(const product *p, int32_t row, int32_t column, double value) {
    if (p->side == (row < column ? BERTH_LOWER : BERTH_UPPER) && row != column) {
        return;
    }
    p->y[p->transposes ? column : row] += value * p->x[p->transposes ? row : column];
    if (p->row_sums) {
        p->row_sums[p->transposes ? column : row] += fabs(value);
    }
}

void multiply_add(const berth_matrix *matrix, const solver_flags *flags, const double *x, double *y,
                  double *row_sums) {
    const berth_options *options = &flags->options;
    bool takes_stored_side = options->method == BERTH_METHOD_TRIANGULAR && !options->triangle;
    product p = {takes_stored_side ? matrix->triangle : options->triangle, flags->solve.transpose,
                 x, y, row_sums};
    for (int64_t k = 0; k < matrix->entries; k++) {
        int32_t row = ((const int32_t *)matrix->indices)[k] - 1;
        int32_t column = ((const int32_t *)matrix->column_indices)[k] - 1;
        if (row != column || !options->unit_diagonal) {
            add_entry(&p, row, column, matrix->values[k]);
        }
        if (row != column && matrix->kind == BERTH_SYMMETRIC && matrix->triangle != BERTH_BOTH) {
            add_entry(&p, column, row, matrix->values[k]);
        }
    }
    for (int32_t row = 0; options->unit_diagonal && row < brt_min(matrix->rows, matrix->cols);
         row++) {
        add_entry(&p, row, row, 1);
    }
}

berth_status analyse_quietly(const berth_matrix *matrix, const berth_options *options,
                             berth_solver **solver, berth_error *error) {
    fflush(stdout);
    const int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (output < 0) {
        return berth_analyse(matrix, options, solver, error);
    }
    dup2(STDERR_FILENO, STDOUT_FILENO);
    berth_status status = berth_analyse(matrix, options, solver, error);
    fflush(stdout);
    dup2(output, STDOUT_FILENO);
    close(output);
    return status;
}

berth_status save_ordering(const berth_solver *solver, const solver_flags *flags,
                           berth_error *error) {
    if (!flags->save_ordering) {
        return BERTH_OK;
    }
    cli_hold_signals(flags->save_ordering);
    berth_status status = berth_save_ordering(solver, flags->save_ordering, error);
    cli_release_signals();
    return status;
}

berth_statistics statistics_of(const berth_solver *solver) {
    berth_statistics statistics = {.size = sizeof statistics};
    berth_read_statistics(solver, &statistics, NULL);
    return statistics;
}

bool speaks_for_all(const berth_solver *solver) {
    return statistics_of(solver).mpi_rank == 0;
}

static const char *precision_name(berth_precision precision) {
    return precision == BERTH_SINGLE ? "single" : "double";
}

json_t *describe_solver(const berth_solver *solver, const berth_matrix *matrix) {
    berth_statistics s = statistics_of(solver);
    json_t *report = json_pack(
        "{sI sI sI sf ss ss ss ss ss si sI sI sI sI sI ss sb sI}", "n", (json_int_t)matrix->cols,
        "nnz", (json_int_t)matrix->entries, "factor_nnz", (json_int_t)s.factor_entries, "flops",
        s.flops, "method", brt_method_name(s.method), "ordering", ordering_name(s.ordering),
        "precision", precision_name(s.precision), "device", s.device, "why", s.why, "threads",
        s.threads, "perturbed_pivots", (json_int_t)s.perturbed_pivots, "host_bytes",
        (json_int_t)s.host_bytes, "device_bytes", (json_int_t)s.device_bytes, "streamed_bytes",
        (json_int_t)s.streamed_bytes, "rows", (json_int_t)matrix->rows, "why_method", s.why_method,
        "pivoted", s.pivoted, "pivot_pairs", (json_int_t)s.pivot_pairs);
    if (json_object_update_new(report, describe_iterations(&s)) != 0) {
        json_decref(report);
        return NULL;
    }
    return report;
}

void print_solver(const berth_solver *solver, const berth_matrix *matrix) {
    berth_statistics s = statistics_of(solver);
    printf("matrix          %" PRId64 " unknowns, ", matrix->cols);
    if (matrix->rows != matrix->cols) {
        printf("%" PRId64 " equations, ", matrix->rows);
    }
    printf("%" PRId64 " entries\n", matrix->entries);
    printf("method          %s%s (%s)\n", brt_method_name(s.method),
           s.pivoted && s.method == BERTH_METHOD_LDL ? ", scaled and pivoted" : "", s.why_method);
    printf("device          %s (%s)\n", s.device, s.why);
    if (s.method < BERTH_METHOD_TRIANGULAR) {
        printf("factor          %" PRId64 " entries, %.3g flops, %s ordering, %s precision\n",
               s.factor_entries, s.flops, ordering_name(s.ordering), precision_name(s.precision));
    }
    print_iterations(&s);
}

int print_report(json_t *report, json_t *fields) {
    if (json_object_update_new(report, fields) != 0) {
        json_decref(report);
        report = NULL;
    }
    return cli_print_json(report);
}
