/* berth solve: one system from files to a file. */
#include "base/memory.h"
#include "cli/output.h"
#include "cli/solver_report.h"
#include "cli/solver_system.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/interrupts.h"
#include "sparse/driver/solver.h"
#include "sparse/matrix/market.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "usage: berth solve A [B] [-o X] [OPTIONS]\n\n"
    "Solves A X = B for a real or complex sparse A; if A is not square, by least squares with\n"
    "the least norm. "
    "Files are Matrix Market, plain or gzip, and - is standard input. B may also be a plain\n"
    "column of numbers. Without B, it is A times a vector of ones.\n\n"
    "  -o, --output X        write the solution to X; with -, print it in place of the "
    "report\n"
    "  --damping D           least squares that also keeps D times X small, for a number D\n"
    "  --determinant         report the sign of det A and the logarithm of its size\n"
    "  --inverse-diagonal D  write the diagonal of a symmetric A's inverse to D, or with - print "
    "it\n" SOLVER_OPTIONS_HELP ITERATIVE_OPTIONS_HELP(
        "  --alpha NUMBER        solve A X = alpha B\n",
        "  --guess X0            start from the vectors in this file\n");

enum {
    OPTION_ALPHA = FIRST_OWN_OPTION,
    OPTION_GUESS,
    OPTION_DAMPING,
    OPTION_DETERMINANT,
    OPTION_INVERSE_DIAGONAL
};
enum { QUIET_MS = 500, REDRAW_MS = 100 };

typedef struct {
    double next_ms;
    bool is_shown;
} progress_line;

typedef struct {
    const char *matrix_path;
    const char *rhs_path;
    const char *output_path;
    const char *guess_path;
    const char *diagonal_path;
    bool wants_determinant;
    double alpha;
    double damping;
    bool is_damped;
    solver_flags flags;
    progress_line progress;

    berth_matrix matrix;
    brt_vectors vectors; /* B, and then X */
    brt_vectors guesses; /* or room for an X of another length; and then B */
    int64_t inertia[3];
    bool has_inertia;
    berth_determinant determinant;
    brt_vectors diagonal; /* of the inverse */
    berth_solver *solver;
    struct {
        double read, analyse, factor, solve;
    } ms;
} solve_job;

static int show_progress(const char *phase, double done, void *context) {
    progress_line *line = context;
    double now = brt_now_ms();
    if (now >= line->next_ms) {
        fprintf(stderr, "\033[K%s %3.0f%%\r", phase, 100 * done);
        *line = (progress_line){now + REDRAW_MS, true};
    }
    return 0;
}

static int64_t equations(const solve_job *job) {
    return job->flags.solve.transpose ? job->matrix.cols : job->matrix.rows;
}

static int64_t unknowns(const solve_job *job) {
    return job->flags.solve.transpose ? job->matrix.rows : job->matrix.cols;
}

static berth_status multiply_by_ones(solve_job *job, berth_error *error) {
    int64_t n = unknowns(job);
    const berth_scalar type = type_of(&job->flags);
    job->vectors =
        (brt_vectors){equations(job), 1,
                      BRT_NEW_ZEROED(double, equations(job) * brt_components(type)), .type = type};
    double *ones = BRT_NEW(double, n *brt_components(type));
    berth_status status =
        ones && job->vectors.values ? BERTH_OK : brt_no_memory(error, "the right-hand side");
    if (!status) {
        for (int64_t i = 0; i < n; i++) {
            brt_write_number(type, ones, i, 1);
        }
        multiply_add(&job->matrix, &job->flags, ones, job->vectors.values, NULL);
    }
    brt_free(ones);
    return status;
}

static bool is_stream(const char *path) {
    return path && strcmp(path, "-") == 0;
}

static const char *file_of(const char *path) {
    return is_stream(path) ? NULL : path;
}

static berth_status write_vectors(const char *path, const brt_vectors *vectors,
                                  berth_error *error) {
    if (!file_of(path)) {
        return BERTH_OK;
    }
    brt_hold_interrupts(path);
    berth_status status = brt_write_file(path, brt_write_vectors, vectors, error);
    brt_release_interrupts();
    return status;
}

/* The milliseconds since the last lap. */
static double lap(double *mark) {
    double start = *mark;
    *mark = brt_now_ms();
    return *mark - start;
}

/* X may be far longer than B. */
static berth_status read_right_hand_sides(solve_job *job, berth_error *error) {
    berth_status status = brt_read_vectors(job->rhs_path, equations(job), &job->vectors, error);
    return status ? status
                  : brt_check_empty_vectors(job->rhs_path, &job->vectors, unknowns(job), error);
}

static berth_status read_guesses(solve_job *job, berth_error *error) {
    berth_status status = brt_read_vectors(job->guess_path, unknowns(job), &job->guesses, error);
    return status || job->guesses.count == job->vectors.count
               ? status
               : brt_fail(error, BERTH_WRONG_SIZE,
                          "%s holds %" PRId64 " vectors, and the right-hand side %" PRId64,
                          job->guess_path, job->guesses.count, job->vectors.count);
}

/* If A, B or the guesses are complex, so is X. */
static berth_status settle_types(solve_job *job, berth_error *error) {
    berth_status status = brt_promote_vectors(&job->vectors, type_of(&job->flags), error);
    status = status ? status : brt_promote_vectors(&job->vectors, job->guesses.type, error);
    return status ? status : brt_promote_vectors(&job->guesses, job->vectors.type, error);
}

/* Leaves X in place of B. */
static berth_status solve_vectors(solve_job *job, berth_error *error) {
    brt_vectors b = job->vectors;
    if (!job->guess_path && unknowns(job) != b.rows) {
        job->guesses = (brt_vectors){
            unknowns(job), b.count,
            .values = brt_allocate(unknowns(job), (size_t)(b.count * brt_scalar_bytes(b.type))),
            .type = b.type};
        if (!job->guesses.values) {
            return brt_no_memory(error, "the solution");
        }
    }
    if (job->guesses.values) {
        job->vectors = job->guesses;
        job->guesses = b;
    }
    return berth_solve_as(job->solver, &job->flags.solve, b.type, b.values, job->vectors.values,
                          b.count, error);
}

/* It comes before the solve, which then has the better factor if the check asks for one. */
static berth_status find_inertia(solve_job *job, berth_error *error) {
    if (statistics_of(job->solver).method != BERTH_METHOD_LDL ||
        !brt_has_real_pivots(job->solver)) {
        return BERTH_OK;
    }
    berth_status status = berth_inertia(job->solver, 0, job->inertia, error);
    job->has_inertia = !status || status == BERTH_INACCURATE;
    return job->has_inertia ? BERTH_OK : status;
}

static berth_status read_from_factor(solve_job *job, berth_error *error) {
    const berth_status status = job->wants_determinant
                                    ? berth_log_determinant(job->solver, &job->determinant, error)
                                    : BERTH_OK;
    if (status || !job->diagonal_path) {
        return status;
    }
    const berth_scalar type = type_of(&job->flags);
    job->diagonal = (brt_vectors){
        job->matrix.rows, 1, BRT_NEW(double, job->matrix.rows *brt_components(type)), .type = type};
    return job->diagonal.values
               ? berth_selected_inverse(job->solver, NULL, job->diagonal.values, error)
               : brt_no_memory(error, "the inverse's diagonal");
}

static berth_status run_solve(solve_job *job, berth_error *error) {
    double mark = brt_now_ms();
    berth_status status;
    const char *inputs[] = {job->matrix_path, job->rhs_path, job->guess_path,
                            job->flags.factor_path, job->flags.options.ordering_file};
    if ((status = check_output(file_of(job->output_path), inputs, BRT_LENGTH(inputs), error)) ||
        (status = check_output(file_of(job->diagonal_path), inputs, BRT_LENGTH(inputs), error)) ||
        (status = check_output(job->flags.save_ordering, inputs, BRT_LENGTH(inputs), error)) ||
        (status = read_system(job->matrix_path, &job->flags, &job->matrix, error))) {
        return status;
    }
    status = job->rhs_path ? read_right_hand_sides(job, error) : multiply_by_ones(job, error);
    status = status || !job->guess_path ? status : read_guesses(job, error);
    status = status ? status : settle_types(job, error);
    job->ms.read = lap(&mark);
    status = status ? status : make_earlier_factor(&job->flags, error);
    double earlier_factor_ms = lap(&mark);

    berth_options *options = &job->flags.options;
    options->right_hand_sides = (int)job->vectors.count;
    options->expected_factorisations = 1;
    options->expected_solves = (double)job->vectors.count;
    if (status || (status = analyse_quietly(&job->matrix, options, &job->solver, error))) {
        return status;
    }
    status = save_ordering(job->solver, &job->flags, error);
    if (!status && job->is_damped) {
        status = berth_set_damping(job->solver, &job->damping, 1, error);
    }
    job->ms.analyse = lap(&mark);
    if (status ||
        (status = berth_factor_as(job->solver, type_of(&job->flags), job->matrix.values, error)) ||
        (status = find_inertia(job, error)) || (status = read_from_factor(job, error))) {
        return status;
    }
    job->ms.factor = earlier_factor_ms + lap(&mark);
    status = solve_vectors(job, error);
    job->ms.solve = lap(&mark);
    if (status || !speaks_for_all(job->solver)) {
        return status;
    }
    status = write_vectors(job->output_path, &job->vectors, error);
    return status ? status : write_vectors(job->diagonal_path, &job->diagonal, error);
}

static void warn_of_doubts(const solve_job *job) {
    berth_statistics s = statistics_of(job->solver);
    if (s.method == BERTH_METHOD_TRIANGULAR && job->matrix.kind != BERTH_GENERAL &&
        !job->flags.options.triangle) {
        brt_log(BERTH_LOG_WARNING, "this solved with the stored triangle alone, which is no "
                                   "factorisation; --method ldl solves the symmetric system");
    }
    if (s.singular && s.rank >= 0) {
        brt_log(BERTH_LOG_WARNING,
                "the matrix does not have full rank: its rank is %" PRId64
                ", and this is the minimiser of least norm",
                s.rank);
    } else if (s.singular) {
        brt_log(BERTH_LOG_WARNING,
                "the matrix does not have full rank to working precision, so this is one solution "
                "of many%s",
                job->has_inertia && !s.inertia_certain ? ", and its inertia is not certain" : "");
    } else if (job->has_inertia && !s.inertia_certain && strcmp(s.device, "mpi") != 0) {
        brt_log(BERTH_LOG_WARNING, "the inertia is not certain: the matrix %s",
                s.pivoted ? "may be singular to working precision" : "may need pivoting");
    }
}

static json_t *describe_determinant(const solve_job *job) {
    const berth_determinant *d = &job->determinant;
    return job->wants_determinant ? json_pack("{s[ff] so}", "sign", d->sign[0], d->sign[1],
                                              "logarithm", real_or_null(d->logarithm))
                                  : json_null();
}

static void print_determinant(const berth_determinant *d) {
    printf("determinant     sign %.16g", d->sign[0]);
    if (d->sign[1] != 0) {
        printf("%+.16gi", d->sign[1]);
    }
    printf(", logarithm %.16g\n", d->logarithm);
}

static int report(const solve_job *job) {
    berth_statistics s = statistics_of(job->solver);
    const int64_t *inertia = job->inertia;
    bool has_inertia = job->has_inertia;
    if (job->flags.json) {
        return print_report(
            describe_solver(job->solver, &job->matrix),
            json_pack("{so so so sb so so si s{sf sf sf sf}}", "determinant",
                      describe_determinant(job), "inertia",
                      has_inertia ? json_pack("[III]", (json_int_t)inertia[0],
                                              (json_int_t)inertia[1], (json_int_t)inertia[2])
                                  : json_null(),
                      "inertia_certain",
                      has_inertia ? json_boolean(s.inertia_certain) : json_null(), "singular",
                      s.singular, "backward_error", real_or_null(s.backward_error),
                      "componentwise_error", real_or_null(s.componentwise_error),
                      "refinement_steps", s.refinement_steps, "ms", "read", job->ms.read, "analyse",
                      job->ms.analyse, "factor", job->ms.factor, "solve", job->ms.solve));
    }
    print_solver(job->solver, &job->matrix);
    if (has_inertia) {
        printf("inertia         %" PRId64 " positive, %" PRId64 " negative, %" PRId64 " zero\n",
               inertia[0], inertia[1], inertia[2]);
    }
    if (job->wants_determinant) {
        print_determinant(&job->determinant);
    }
    printf("backward error  %.1e, componentwise %.1e, after %d refinement step%s\n",
           s.backward_error, s.componentwise_error, s.refinement_steps,
           s.refinement_steps == 1 ? "" : "s");
    printf("time (ms)       read %.2f, analyse %.2f, factor %.2f, solve %.2f\n", job->ms.read,
           job->ms.analyse, job->ms.factor, job->ms.solve);
    return EXIT_DONE;
}

static int check_outputs(const char *command, const solve_job *job) {
    const struct {
        const char *flag;
        const char *path;
    } outputs[] = {{"-o", job->output_path},
                   {"--inverse-diagonal", job->diagonal_path},
                   {"--save-ordering", job->flags.save_ordering},
                   {"--json", job->flags.json ? "-" : NULL},
                   {"--determinant", job->wants_determinant ? "-" : NULL}};
    for (size_t i = 0; i < 2; i++) {
        for (size_t j = i + 1; outputs[i].path && j < BRT_LENGTH(outputs); j++) {
            if (outputs[j].path && are_same_output(outputs[i].path, outputs[j].path)) {
                return cli_usage_error(command,
                                       is_stream(outputs[i].path)
                                           ? "%s - and %s both want standard output"
                                           : "%s and %s name the same file",
                                       outputs[i].flag, outputs[j].flag);
            }
        }
    }
    return EXIT_DONE;
}

static int take_paths(int argc, char **argv, solve_job *job) {
    if (optind == argc || argc - optind > 2) {
        return optind == argc
                   ? cli_usage_error(argv[0], "name the matrix's file")
                   : cli_usage_error(argv[0],
                                     "'%s' is one file too many; the solution's follows -o",
                                     argv[optind + 2]);
    }
    job->matrix_path = argv[optind];
    job->rhs_path = argv[optind + 1];
    if (job->rhs_path && strcmp(job->matrix_path, "-") == 0 && strcmp(job->rhs_path, "-") == 0) {
        return cli_usage_error(argv[0], "only one of A and B can come from standard input");
    }
    return check_outputs(argv[0], job);
}

static int settle_damping(const char *command, solve_job *job) {
    berth_method *method = &job->flags.options.method;
    *method = *method ? *method : BERTH_METHOD_LEAST_SQUARES;
    return *method != BERTH_METHOD_LEAST_SQUARES
               ? cli_usage_error(command, "--damping needs --method least-squares")
           : job->damping < 0
               ? cli_usage_error(command, "--damping takes a number from 0 up, not %g",
                                 job->damping)
               : EXIT_DONE;
}

static int solve_and_report(solve_job *job) {
    if (isatty(STDERR_FILENO)) {
        job->progress.next_ms = brt_now_ms() + QUIET_MS;
        job->flags.options.progress = show_progress;
        job->flags.options.progress_context = &job->progress;
    }
    berth_error error;
    berth_status status = run_solve(job, &error);
    if (job->progress.is_shown) {
        fputs("\033[K", stderr);
    }
    if (status) {
        return cli_fail(&error);
    }
    if (!speaks_for_all(job->solver)) {
        return EXIT_DONE;
    }
    warn_of_doubts(job);
    if (is_stream(job->output_path) || is_stream(job->diagonal_path)) {
        brt_write_vectors(stdout, is_stream(job->output_path) ? &job->vectors : &job->diagonal);
        return EXIT_DONE;
    }
    return report(job);
}

int solve_command(int argc, char **argv) {
    static const struct option options[] = {
        SOLVER_OPTIONS,
        {"alpha", required_argument, NULL, OPTION_ALPHA},
        {"guess", required_argument, NULL, OPTION_GUESS},
        {"damping", required_argument, NULL, OPTION_DAMPING},
        {"determinant", no_argument, NULL, OPTION_DETERMINANT},
        {"inverse-diagonal", required_argument, NULL, OPTION_INVERSE_DIAGONAL},
        {"output", required_argument, NULL, 'o'},
        {"help", no_argument, NULL, 'h'},
        {0}};
    solve_job job = {.flags.options.size = sizeof job.flags.options};
    int status = EXIT_DONE;
    for (int option; !status && (option = getopt_long(argc, argv, ":ho:", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return EXIT_DONE;
        }
        if (option == 'o') {
            job.output_path = optarg;
        } else if (option == OPTION_ALPHA) {
            job.flags.solve.alpha = &job.alpha;
            status = number_option(argv, "--alpha", &job.alpha);
        } else if (option == OPTION_DETERMINANT) {
            job.wants_determinant = true;
        } else if (option == OPTION_INVERSE_DIAGONAL) {
            job.diagonal_path = optarg;
        } else if (option == OPTION_DAMPING) {
            job.is_damped = true;
            status = number_option(argv, "--damping", &job.damping);
        } else if (option == OPTION_GUESS) {
            job.flags.solve.warm_start = true;
            job.guess_path = optarg;
        } else {
            status = solver_option(option, argv, &job.flags);
        }
    }
    status = status || !job.is_damped ? status : settle_damping(argv[0], &job);
    status = status ? status : settle_method_flags(argv[0], &job.flags);
    if (!status && !(status = take_paths(argc, argv, &job))) {
        status = solve_and_report(&job);
    }
    berth_solver_free(job.solver);
    berth_solver_free(job.flags.options.factor);
    brt_free(job.diagonal.values);
    brt_free(job.guesses.values);
    brt_free(job.vectors.values);
    brt_matrix_free(&job.matrix);
    return status;
}
