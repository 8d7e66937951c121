/* The flags of the triangular and Krylov methods, for `berth solve` and `berth bench`. */
#ifndef BERTH_CLI_ITERATIVE_OPTIONS_H
#define BERTH_CLI_ITERATIVE_OPTIONS_H

#include "cli/solver_options.h"

enum {
    OPTION_TRANSPOSE = 512,
    OPTION_TRIANGLE,
    OPTION_UNIT_DIAGONAL,
    OPTION_TOLERANCE,
    OPTION_ITERATIONS,
    OPTION_RESTART,
    OPTION_PRECONDITIONER,
    OPTION_SWEEPS,
    OPTION_SHIFT,
    OPTION_FACTOR_OF
};

/* clang-format off */
#define ITERATIVE_OPTIONS                                               \
    {"transpose", no_argument, NULL, OPTION_TRANSPOSE},                 \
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

/* A command adds its own lines to each group. */
#define ITERATIVE_OPTIONS_HELP(triangular, krylov)                                    \
    "  --transpose           solve with the transpose of A\n\n"                       \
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

/* Takes one of the options above, or passes it to solver_option. Returns an exit status. */
int iterative_option(int option, char **argv, solver_flags *flags);

/* Reads the argument of the option `name`, a finite number. Returns an exit status. */
int number_option(char **argv, const char *name, double *value);

/* Chooses the method that the flags imply, and refuses those that it would ignore. Returns an exit
 * status. */
int settle_method_flags(const char *command, solver_flags *flags);

/* Does what --factor-of asks. Free flags->options.factor after the solver that uses it. */
berth_status make_earlier_factor(solver_flags *flags, berth_error *error);

/* A Krylov method's fields of a report, or none. NULL is a lack of memory. */
json_t *describe_iterations(const berth_statistics *statistics);
void print_iterations(const berth_statistics *statistics);

#endif
