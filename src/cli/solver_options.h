/* What `berth solve` and `berth bench` share: their flags, their matrix and their report. */
#ifndef BERTH_CLI_SOLVER_OPTIONS_H
#define BERTH_CLI_SOLVER_OPTIONS_H

#include "cli/cli.h"

#include <berth/sparse.h>

#include <getopt.h>

enum {
    OPTION_DEVICE = 256,
    OPTION_METHOD,
    OPTION_PIVOTING,
    OPTION_THREADS,
    OPTION_PRECISION,
    OPTION_MEMORY_LIMIT,
    OPTION_ORDERING,
    OPTION_SAVE_ORDERING,
    OPTION_SYMMETRIC,
    OPTION_JSON,
    FIRST_OWN_OPTION
};

#define SOLVER_OPTIONS                                                    \
    {"device", required_argument, NULL, OPTION_DEVICE},                   \
        {"method", required_argument, NULL, OPTION_METHOD},               \
        {"pivoting", required_argument, NULL, OPTION_PIVOTING},           \
        {"threads", required_argument, NULL, OPTION_THREADS},             \
        {"precision", required_argument, NULL, OPTION_PRECISION},         \
        {"memory-limit", required_argument, NULL, OPTION_MEMORY_LIMIT},   \
        {"ordering", required_argument, NULL, OPTION_ORDERING},           \
        {"save-ordering", required_argument, NULL, OPTION_SAVE_ORDERING}, \
        {"symmetric", no_argument, NULL, OPTION_SYMMETRIC}, {             \
        "json", no_argument, NULL, OPTION_JSON                            \
    }

#define SOLVER_OPTIONS_HELP                                                                    \
    "  --device D            auto (default), cpu, cuda[:N], hip[:N], opencl[:N] or mpi\n"      \
    "  --method M            auto (default), ldl, lu, least-squares, triangular, cg, minres, " \
    "gmres\n"                                                                                  \
    "  --pivoting P          whether ldl scales and pivots: auto (default), never or always\n" \
    "  --threads N           how many of the CPU's threads to use\n"                           \
    "  --precision P         of the factor: double (default) or single\n"                      \
    "  --memory-limit SIZE   use at most this much of the GPU's memory, such as 4G\n"          \
    "  --ordering O          auto (default), amd, nd, natural, or a saved file\n"              \
    "  --save-ordering FILE  keep the ordering, to skip that work next time\n"                 \
    "  --symmetric           a general file holds one triangle of a symmetric matrix\n"        \
    "  --json                report as JSON\n"

typedef struct {
    berth_options options;
    berth_solve_options solve;
    const char *factor_path;
    bool takes_preconditioners; /* as methods, although they solve no system */
    const char *save_ordering;
    bool symmetric;
    bool json;
} solver_flags;

/* Takes one of the options above, or complains of an unknown one. Returns an exit status. */
int solver_option(int option, char **argv, solver_flags *flags);

/* Reads the argument of the option `name`, one of the NULL-terminated `words`, as its index.
 * Returns an exit status. */
int word_option(char **argv, const char *name, const char *const *words, int *index);

/* Reads the argument of the option `name`, a whole number from 1. Returns an exit status. */
int count_option(char **argv, const char *name, int64_t most, int64_t *count);

/* Free the matrix with brt_matrix_free, after a failure too. */
berth_status read_system(const char *path, const solver_flags *flags, berth_matrix *matrix,
                         berth_error *error);

/* Adds A x to y, and the magnitudes in A's rows to `row_sums` unless that is NULL. A is what the
 * flags make of the matrix: perhaps one triangle, or its transpose. */
void multiply_add(const berth_matrix *matrix, const solver_flags *flags, const double *x, double *y,
                  double *row_sums);

/* berth_analyse, with whatever a driver prints as it loads sent to standard error. */
berth_status analyse_quietly(const berth_matrix *matrix, const berth_options *options,
                             berth_solver **solver, berth_error *error);

/* Does what --save-ordering asks, if anything. */
berth_status save_ordering(const berth_solver *solver, const solver_flags *flags,
                           berth_error *error);

berth_statistics statistics_of(const berth_solver *solver);

/* Under MPI every process solves, and only the first reports and writes. */
bool speaks_for_all(const berth_solver *solver);

const char *ordering_name(berth_ordering ordering);

/* The fields that both reports start with. */
json_t *describe_solver(const berth_solver *solver, const berth_matrix *matrix);
void print_solver(const berth_solver *solver, const berth_matrix *matrix);

/* Adds `fields` to `report` and prints it. Either may be NULL for lack of memory. */
int print_report(json_t *report, json_t *fields);

#endif
