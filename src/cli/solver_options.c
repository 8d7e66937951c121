#include "cli/solver_options.h"

#include "base/memory.h"
#include "os/threads.h"
#include "sparse/driver/solver.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const ordering_names[] = {"auto", "amd", "nd", "natural", "given"};
const char *const precision_names[] = {"double", "single", NULL};
const char *const preconditioner_names[] = {"auto", "none", "jacobi", "ilu0", "ic0", NULL};

int count_option(char **argv, const char *name, int most, int *count) {
    int64_t wide = 0;
    if (!cli_parse_integer(optarg, 1, most, &wide)) {
        return cli_usage_error(argv[0], "%s takes a whole number from 1 to %d, not '%s'", name,
                               most, optarg);
    }
    *count = (int)wide;
    return EXIT_DONE;
}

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

/* Reads one of the NULL-terminated `words` as its index. */
static int word_option(char **argv, const char *name, const char *const *words, int *index) {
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

static int iterative_option(int option, char **argv, solver_flags *flags) {
    berth_options *options = &flags->options;
    int index = 0;
    int status = EXIT_DONE;
    switch (option) {
    case OPTION_ADJOINT:
    case OPTION_TRANSPOSE:
        flags->solve.conjugate |= option == OPTION_ADJOINT;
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
        return count_option(argv, "--iterations", INT32_MAX, &options->iteration_limit);
    case OPTION_RESTART:
        return count_option(argv, "--restart", INT32_MAX, &options->restart);
    case OPTION_PRECONDITIONER:
        status = word_option(argv, "--preconditioner", preconditioner_names, &index);
        options->preconditioner = (berth_preconditioner)index;
        return status;
    case OPTION_SWEEPS:
        return count_option(argv, "--sweeps", INT32_MAX, &options->sweeps);
    case OPTION_SHIFT:
        return positive_option(argv, "--shift", &options->diagonal_shift);
    case OPTION_FACTOR_OF:
        flags->factor_path = optarg;
        return EXIT_DONE;
    default:
        return cli_option_error(option, argv);
    }
}

int solver_option(int option, char **argv, solver_flags *flags) {
    int index = 0;
    int status = EXIT_DONE;
    switch (option) {
    case OPTION_DEVICE:
        flags->options.device = optarg;
        return EXIT_DONE;
    case OPTION_METHOD:
        return method_option(argv, flags);
    case OPTION_PIVOT_THRESHOLD:
        return positive_option(argv, "--pivot-threshold", &flags->options.pivot_threshold);
    case OPTION_PIVOTING:
        status = word_option(argv, "--pivoting", (const char *[]){"auto", "never", "always", NULL},
                             &index);
        flags->options.pivoting = (berth_pivoting)index;
        return status;
    case OPTION_THREADS:
        return count_option(argv, "--threads", BRT_MOST_THREADS, &flags->options.threads);
    case OPTION_PRECISION:
        status = word_option(argv, "--precision", precision_names, &index);
        flags->options.precision = (berth_precision)index;
        return status;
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
        return iterative_option(option, argv, flags);
    }
}

int settle_method_flags(const char *command, solver_flags *flags) {
    berth_options *o = &flags->options;
    flags->solve.size = sizeof flags->solve;
    if (o->method == BERTH_METHOD_AUTO && (o->triangle || o->unit_diagonal || flags->solve.alpha)) {
        o->method = BERTH_METHOD_TRIANGULAR;
    }
    const bool is_triangular = o->method == BERTH_METHOD_TRIANGULAR;
    const bool is_krylov = brt_is_krylov(o->method);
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
        {"--tolerance", o->tolerance > 0 && !is_krylov, krylov},
        {"--iterations", o->iteration_limit && !is_krylov, krylov},
        {"--guess", flags->solve.warm_start && !is_krylov, krylov},
        {"--preconditioner", o->preconditioner && !is_krylov, krylov},
        {"--factor-of", flags->factor_path && !is_krylov, krylov},
        {"--factor-of", flags->factor_path && o->preconditioner, "no other --preconditioner"},
        {"--ordering", (o->ordering || o->ordering_file) && !has_complete_factor,
         "a complete factor: this method keeps the matrix's own order"},
        {"--save-ordering", flags->save_ordering && o->method >= BERTH_METHOD_LEAST_SQUARES,
         "--method ldl or lu"},
        {"--pivot-threshold", o->pivot_threshold > 0 && !has_complete_factor, "a complete factor"},
        {"--pivoting", o->pivoting && !has_complete_factor, "a complete factor"},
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
