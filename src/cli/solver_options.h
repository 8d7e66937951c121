/* The flags that `berth solve` and `berth bench` share. */
#ifndef BERTH_CLI_SOLVER_OPTIONS_H
#define BERTH_CLI_SOLVER_OPTIONS_H

#include "cli/cli.h"

#include <berth/sparse.h>

#include <getopt.h>

enum {
    OPTION_DEVICE = 256,
    OPTION_METHOD,
    OPTION_PIVOTING,
    OPTION_PIVOT_THRESHOLD,
    OPTION_THREADS,
    OPTION_PRECISION,
    OPTION_MEMORY_LIMIT,
    OPTION_ORDERING,
    OPTION_SAVE_ORDERING,
    OPTION_SYMMETRIC,
    OPTION_JSON,
    OPTION_TRANSPOSE,
    OPTION_ADJOINT,
    OPTION_TRIANGLE,
    OPTION_UNIT_DIAGONAL,
    OPTION_TOLERANCE,
    OPTION_ITERATIONS,
    OPTION_RESTART,
    OPTION_PRECONDITIONER,
    OPTION_SWEEPS,
    OPTION_SHIFT,
    OPTION_FACTOR_OF,
    FIRST_OWN_OPTION
};

/* clang-format off */
#define SOLVER_OPTIONS                                                  \
    {"device", required_argument, NULL, OPTION_DEVICE},                 \
    {"method", required_argument, NULL, OPTION_METHOD},                 \
    {"pivoting", required_argument, NULL, OPTION_PIVOTING},             \
    {"pivot-threshold", required_argument, NULL, OPTION_PIVOT_THRESHOLD}, \
    {"threads", required_argument, NULL, OPTION_THREADS},               \
    {"precision", required_argument, NULL, OPTION_PRECISION},           \
    {"memory-limit", required_argument, NULL, OPTION_MEMORY_LIMIT},     \
    {"ordering", required_argument, NULL, OPTION_ORDERING},             \
    {"save-ordering", required_argument, NULL, OPTION_SAVE_ORDERING},   \
    {"symmetric", no_argument, NULL, OPTION_SYMMETRIC},                 \
    {"json", no_argument, NULL, OPTION_JSON},                           \
    {"transpose", no_argument, NULL, OPTION_TRANSPOSE},                 \
    {"adjoint", no_argument, NULL, OPTION_ADJOINT},                     \
    {"triangle", required_argument, NULL, OPTION_TRIANGLE},             \
    {"unit-diagonal", no_argument, NULL, OPTION_UNIT_DIAGONAL},         \
    {"tolerance", required_argument, NULL, OPTION_TOLERANCE},           \
    {"iterations", required_argument, NULL, OPTION_ITERATIONS},         \
    {"restart", required_argument, NULL, OPTION_RESTART},               \
    {"preconditioner", required_argument, NULL, OPTION_PRECONDITIONER}, \
    {"sweeps", required_argument, NULL, OPTION_SWEEPS},                 \
    {"shift", required_argument, NULL, OPTION_SHIFT},                   \
    {"factor-of", required_argument, NULL, OPTION_FACTOR_OF}
/* clang-format on */

#define SOLVER_OPTIONS_HELP                                                                    \
    "  --device D            auto (default), cpu, cuda[:N], hip[:N], opencl[:N] or mpi\n"      \
    "  --method M            auto (default), ldl, lu, least-squares, triangular, cg, minres, " \
    "gmres\n"                                                                                  \
    "  --pivoting P          whether ldl scales and pivots: auto (default), never or always\n" \
    "  --pivot-threshold U   delay a pivot under this share of its column (default 1e-8)\n"    \
    "  --threads N           how many of the CPU's threads to use\n"                           \
    "  --precision P         of the factor: double (default) or single\n"                      \
    "  --memory-limit SIZE   use at most this much of the GPU's memory, such as 4G\n"          \
    "  --ordering O          auto (default), amd, nd, natural, or a saved file\n"              \
    "  --save-ordering FILE  keep the ordering, to skip that work next time\n"                 \
    "  --symmetric           a general file holds one triangle of a symmetric matrix\n"        \
    "  --json                report as JSON\n"

/* A command adds its own lines to each group. */
#define ITERATIVE_OPTIONS_HELP(triangular, krylov)                                    \
    "  --transpose           solve with the transpose of A\n"                         \
    "  --adjoint             solve with its conjugate transpose\n\n"                  \
    "Triangular solves:\n"                                                            \
    "  --triangle T          lower or upper: solve with that side of A alone\n"       \
    "  --unit-diagonal       take ones for the diagonal\n" triangular "\n"            \
    "cg, minres and gmres:\n"                                                         \
    "  --tolerance T         the relative residual to reach (default 1e-8)\n"         \
    "  --iterations N        give up after N (default 10000)\n"                       \
    "  --restart N           the iterations between restarts of gmres (default 30)\n" \
    "  --preconditioner P    auto (default), none, jacobi, ilu0 or ic0\n"             \
    "  --sweeps N            approximate ilu0 or ic0 by N parallel sweeps\n"          \
    "  --shift S             move the preconditioner's diagonal S away from zero\n"   \
    "  --factor-of FILE      precondition with the complete factor of a nearby matrix\n" krylov

typedef struct {
    berth_options options;
    berth_solve_options solve;
    const char *factor_path;
    bool takes_preconditioners; /* as methods, although they solve no system */
    const char *save_ordering;
    bool symmetric;
    bool json;
} solver_flags;

/* By berth_ordering, berth_precision and berth_preconditioner. */
extern const char *const ordering_names[];
extern const char *const precision_names[];
extern const char *const preconditioner_names[];

/* Each of these returns an exit status. */

/* Takes one of the options above, or complains of an unknown one. */
int solver_option(int option, char **argv, solver_flags *flags);

/* Read the argument of the option `name`: a whole number from 1, or a finite number. */
int count_option(char **argv, const char *name, int most, int *count);
int number_option(char **argv, const char *name, double *value);

/* Chooses the method that the flags imply, and refuses those that it would ignore. */
int settle_method_flags(const char *command, solver_flags *flags);

#endif
