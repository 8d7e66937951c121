#include "cli/iterative_options.h"

#include "base/memory.h"
#include "sparse/matrix/market.h"

#include <math.h>
#include <stdlib.h>

static const char *const preconditioner_names[] = {"auto", "none", "jacobi", "ilu0", "ic0", NULL};

int number_option(char **argv, const char *name, double *value) {
    char *end = NULL;
    *value = strtod(optarg, &end);
    return end > optarg && !*end && isfinite(*value)
               ? EXIT_DONE
               : cli_usage_error(argv[0], "%s takes a number, such as 1e-6, not '%s'", name,
                                 optarg);
}

static int positive_option(char **argv, const char *name, double *value) {
    int status = number_option(argv, name, value);
    return status || *value > 0
               ? status
               : cli_usage_error(argv[0], "%s takes a number above 0, not '%s'", name, optarg);
}

static int small_count_option(char **argv, const char *name, int *count) {
    int64_t wide = 0;
    int status = count_option(argv, name, INT32_MAX, &wide);
    *count = (int)wide;
    return status;
}

int iterative_option(int option, char **argv, solver_flags *flags) {
    berth_options *options = &flags->options;
    int index = 0;
    int status = EXIT_DONE;
    switch (option) {
    case OPTION_TRANSPOSE:
        flags->solve.transpose = true;
        return EXIT_DONE;
    case OPTION_TRIANGLE:
        status = word_option(argv, "--triangle", (const char *[]){"lower", "upper", NULL}, &index);
        options->triangle = index ? BERTH_UPPER : BERTH_LOWER;
        return status;
    case OPTION_UNIT_DIAGONAL:
        options->unit_diagonal = true;
        return EXIT_DONE;
    case OPTION_TOLERANCE:
        return positive_option(argv, "--tolerance", &options->tolerance);
    case OPTION_ITERATIONS:
        return small_count_option(argv, "--iterations", &options->iteration_limit);
    case OPTION_RESTART:
        return small_count_option(argv, "--restart", &options->restart);
    case OPTION_PRECONDITIONER:
        status = word_option(argv, "--preconditioner", preconditioner_names, &index);
        options->preconditioner = (berth_preconditioner)index;
        return status;
    case OPTION_SWEEPS:
        return small_count_option(argv, "--sweeps", &options->sweeps);
    case OPTION_SHIFT:
        return positive_option(argv, "--shift", &options->diagonal_shift);
    case OPTION_FACTOR_OF:
        flags->factor_path = optarg;
        return EXIT_DONE;
    default:
        return solver_option(option, argv, flags);
    }
}

static bool iterates(berth_method method) {
    return method >= BERTH_METHOD_CG && method <= BERTH_METHOD_GMRES;
}

int settle_method_flags(const char *command, solver_flags *flags) {
    berth_options *o = &flags->options;
    flags->solve.size = sizeof flags->solve;
    if (o->method == BERTH_METHOD_AUTO && (o->triangle || o->unit_diagonal || flags->solve.alpha)) {
        o->method = BERTH_METHOD_TRIANGULAR;
    }
    const bool is_triangular = o->method == BERTH_METHOD_TRIANGULAR;
    const bool is_krylov = iterates(o->method);
    const bool is_automatic = o->preconditioner == BERTH_PRECONDITION_AUTO && !flags->factor_path;
    const bool is_incomplete = o->method >= BERTH_METHOD_ILU0 ||
                               (is_krylov && o->preconditioner >= BERTH_PRECONDITION_ILU0) ||
                               (is_krylov && is_automatic && o->method != BERTH_METHOD_MINRES);
    const bool has_diagonal =
        is_incomplete ||
        (is_krylov && (is_automatic || o->preconditioner == BERTH_PRECONDITION_JACOBI));
    const bool has_complete_factor = o->method < BERTH_METHOD_TRIANGULAR || flags->factor_path;
    static const char krylov[] = "--method cg, minres or gmres";
    const struct {
        const char *flag;
        bool is_ignored;
        const char *needs;
    } uses[] = {
        {"--triangle", o->triangle && !is_triangular, "--method triangular"},
        {"--unit-diagonal", o->unit_diagonal && !is_triangular, "--method triangular"},
        {"--alpha", flags->solve.alpha && !is_triangular, "--method triangular"},
        {"--tolerance", o->tolerance > 0 && !is_krylov, krylov},
        {"--iterations", o->iteration_limit && !is_krylov, krylov},
        {"--guess", flags->solve.warm_start && !is_krylov, krylov},
        {"--preconditioner", o->preconditioner && !is_krylov, krylov},
        {"--factor-of", flags->factor_path && !is_krylov, krylov},
        {"--factor-of", flags->factor_path && o->preconditioner, "no other --preconditioner"},
        {"--ordering", (o->ordering || o->ordering_file) && !has_complete_factor,
         "a complete factor: this method keeps the matrix's own order"},
        {"--restart", o->restart && o->method != BERTH_METHOD_GMRES, "--method gmres"},
        {"--sweeps", o->sweeps && !is_incomplete, "a Krylov method with ilu0 or ic0"},
        {"--shift", o->diagonal_shift > 0 && !has_diagonal,
         "a Krylov method with jacobi, ilu0 or ic0"},
    };
    for (size_t i = 0; i < BRT_LENGTH(uses); i++) {
        if (uses[i].is_ignored) {
            return cli_usage_error(command, "%s needs %s", uses[i].flag, uses[i].needs);
        }
    }
    return EXIT_DONE;
}

berth_status make_earlier_factor(solver_flags *flags, berth_error *error) {
    if (!flags->factor_path) {
        return BERTH_OK;
    }
    const solver_flags own = {.options = {.size = sizeof own.options,
                                          .device = flags->options.device,
                                          .threads = flags->options.threads,
                                          .ordering = flags->options.ordering,
                                          .ordering_file = flags->options.ordering_file,
                                          .precision = flags->options.precision,
                                          .pivoting = flags->options.pivoting,
                                          .expected_factorisations = 1},
                              .symmetric = flags->symmetric};
    berth_matrix matrix;
    berth_status status = read_system(flags->factor_path, &own, &matrix, error);
    if (!status) {
        status = berth_analyse(&matrix, &own.options, &flags->options.factor, error);
        status = status ? status : berth_factor(flags->options.factor, matrix.values, error);
        if (status) {
            brt_describe(error, status, "%s: %s", flags->factor_path, error->message);
        }
    }
    brt_matrix_free(&matrix);
    flags->options.precision = BERTH_DOUBLE;
    return status;
}

static const char *preconditioner_name(berth_preconditioner preconditioner) {
    return preconditioner == BERTH_PRECONDITION_FACTOR ? "factor"
                                                       : preconditioner_names[preconditioner];
}

json_t *describe_iterations(const berth_statistics *s) {
    return iterates(s->method)
               ? json_pack("{ss si so}", "preconditioner", preconditioner_name(s->preconditioner),
                           "iterations", s->iterations, "residual",
                           isfinite(s->residual) ? json_real(s->residual) : json_null())
               : json_object();
}

void print_iterations(const berth_statistics *s) {
    if (iterates(s->method)) {
        printf("iterations      %d to a relative residual of %.1e; preconditioner: %s\n",
               s->iterations, s->residual, preconditioner_name(s->preconditioner));
    }
}
