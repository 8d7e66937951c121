#include "cli/bench_run.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "cli/solver_report.h"
#include "cli/solver_system.h"
#include "os/clock.h"
#include "sparse/api/arrays.h"
#include "sparse/driver/solver.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A phase is timed at least LEAST_RUNS times, and then until it has had its share of time. */
enum { LEAST_RUNS = 3, MOST_RUNS = 101, MS_PER_PHASE = 150 };
enum { WARM_UP_SIZE = 200 };

/* On the CPU, `resident` is `host`. */
typedef struct {
    double *host;
    double *resident;
} array;

typedef struct {
    const berth_matrix *matrix;
    int32_t *starts; /* of its rows, or NULL if the solver is to take triplets */
    const solver_flags *flags;
    berth_solver *solver;
    brt_gpu *gpu;
    berth_scalar type;
    int64_t batch;
    int64_t columns; /* the most for one member */
    array values;
    array diagonal;
    array b;
    array x;
    double *work;           /* two vectors */
    double *first_x;        /* one vector for each member */
    int64_t gpu_bytes;      /* of these arrays */
    int64_t analysis_bytes; /* that the analysis took by the driver's count; -1 if unknown */
    berth_error *error;
} bench;

typedef berth_status phase(bench *run);

static berth_status factor(bench *run) {
    return berth_factor_as(run->solver, run->type, run->values.resident, run->error);
}

static berth_status refactor_diagonal(bench *run) {
    return berth_refactor_diagonal_as(run->solver, run->type, run->diagonal.resident, run->error);
}

static berth_status solve(bench *run) {
    return berth_solve_as(run->solver, &run->flags->solve, run->type, run->b.resident,
                          run->x.resident, 1, run->error);
}

static berth_status solve_many(bench *run) {
    return berth_solve_as(run->solver, &run->flags->solve, run->type, run->b.resident,
                          run->x.resident, run->columns, run->error);
}

static berth_status solve_on_host(bench *run) {
    return berth_solve_as(run->solver, &run->flags->solve, run->type, run->b.host, run->x.host, 1,
                          run->error);
}

static berth_status time_once(bench *run, phase *work, double *ms) {
    double start = brt_now_ms();
    berth_status status = work(run);
    if (!status && run->gpu) {
        status = brt_gpu_wait(run->gpu, run->error);
    }
    *ms = brt_now_ms() - start;
    return status;
}

static int compare_times(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static berth_status time_median(bench *run, phase *work, double *ms) {
    double times[MOST_RUNS];
    int runs = 0;
    /* MPI processes must agree on the count, and their clocks would not. */
    int most = run->solver->place.is_mpi ? LEAST_RUNS : MOST_RUNS;
    for (double total = 0;
         runs < LEAST_RUNS || runs % 2 == 0 || (total < MS_PER_PHASE && runs < most); runs++) {
        berth_status status = time_once(run, work, &times[runs]);
        if (status) {
            return status;
        }
        total += times[runs];
    }
    qsort(times, (size_t)runs, sizeof *times, compare_times);
    *ms = times[runs / 2];
    return BERTH_OK;
}

/* Uniform in -1 to 1, by a 64-bit linear congruence. */
static double next_random(uint64_t *state) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(*state >> 11) * 0x1p-52 - 1;
}

/* Every member is the matrix, and every right-hand side its product with a random vector. */
static berth_status make_host_arrays(bench *run) {
    const berth_matrix *a = run->matrix;
    const berth_scalar type = run->type;
    const int64_t length = a->rows * brt_components(type);
    run->values.host = brt_allocate(run->batch * a->entries, (size_t)brt_scalar_bytes(type));
    run->diagonal.host = brt_allocate_zeroed(run->batch, (size_t)length * sizeof(double));
    run->b.host = brt_allocate_zeroed(run->batch * run->columns, (size_t)length * sizeof(double));
    run->x.host = brt_allocate_zeroed(run->batch * run->columns, (size_t)length * sizeof(double));
    run->first_x = brt_allocate(run->batch, (size_t)length * sizeof(double));
    run->work = BRT_NEW(double, 2 * length);
    if (!run->values.host || !run->diagonal.host || !run->b.host || !run->x.host || !run->first_x ||
        !run->work) {
        return brt_no_memory(run->error, "the benchmark's arrays");
    }
    for (int64_t member = 0; member < run->batch; member++) {
        for (int64_t k = 0; k < a->entries; k++) {
            int32_t row = ((const int32_t *)a->indices)[k];
            const brt_number value = brt_read_number(type, a->values, k);
            brt_write_number(type, run->values.host, member * a->entries + k, value);
            if (row == ((const int32_t *)a->column_indices)[k]) {
                const int64_t at = member * a->rows + row - 1;
                brt_write_number(type, run->diagonal.host, at,
                                 brt_read_number(type, run->diagonal.host, at) + value);
            }
        }
    }
    uint64_t state = 1;
    for (int64_t vector = 0; vector < run->batch * run->columns; vector++) {
        for (int64_t i = 0; i < length; i++) {
            run->work[i] = next_random(&state);
        }
        multiply_add(a, run->flags, run->work, run->b.host + vector * length, NULL);
    }
    return BERTH_OK;
}

static berth_status make_resident(bench *run, array *a, int64_t count) {
    if (!run->gpu) {
        a->resident = a->host;
        return BERTH_OK;
    }
    int64_t bytes = count * brt_scalar_bytes(run->type);
    void *resident;
    berth_status status = brt_gpu_allocate(run->gpu, bytes, &resident, run->error);
    if (status) {
        return status;
    }
    a->resident = resident;
    run->gpu_bytes += bytes;
    return brt_gpu_upload(run->gpu, resident, 0, a->host, bytes, run->error);
}

static berth_status make_all_resident(bench *run) {
    int64_t unknowns = run->batch * run->matrix->rows;
    berth_status status;
    if ((status = make_resident(run, &run->values, run->batch * run->matrix->entries)) ||
        (status = make_resident(run, &run->diagonal, unknowns)) ||
        (status = make_resident(run, &run->b, unknowns * run->columns)) ||
        (status = make_resident(run, &run->x, unknowns * run->columns))) {
        return status;
    }
    return run->gpu ? brt_gpu_wait(run->gpu, run->error) : BERTH_OK;
}

static void free_arrays(bench *run) {
    array *arrays[] = {&run->values, &run->diagonal, &run->b, &run->x};
    for (size_t i = 0; i < BRT_LENGTH(arrays); i++) {
        if (run->gpu && arrays[i]->resident) {
            brt_gpu_release(run->gpu, arrays[i]->resident);
        }
        brt_free(arrays[i]->host);
    }
    brt_free(run->starts);
    brt_free(run->work);
    brt_free(run->first_x);
}

static berth_status fetch_x(bench *run, int64_t vectors) {
    int64_t bytes = vectors * run->matrix->rows * brt_scalar_bytes(run->type);
    return run->gpu ? brt_gpu_download(run->gpu, run->x.resident, 0, run->x.host, bytes, run->error)
                    : BERTH_OK;
}

static double largest(const double *values, int64_t count) {
    double most = 0;
    for (int64_t i = 0; i < count; i++) {
        most = isnan(values[i]) ? INFINITY : fmax(most, fabs(values[i]));
    }
    return most;
}

/* The worst of the first solutions in the host's x, computed apart from the solver. */
static double backward_error(const bench *run, int64_t vectors) {
    int64_t n = run->matrix->rows * brt_components(run->type);
    double *residual = run->work;
    double *row_sums = run->work + n;
    double worst = 0;
    for (int64_t vector = 0; vector < vectors; vector++) {
        const double *b = run->b.host + vector * n;
        const double *x = run->x.host + vector * n;
        for (int64_t i = 0; i < n; i++) {
            residual[i] = -b[i];
            row_sums[i] = 0;
        }
        multiply_add(run->matrix, run->flags, x, residual, row_sums);
        double size = largest(residual, n);
        double scale = largest(row_sums, n) * largest(x, n) + largest(b, n);
        worst = isinf(size) ? INFINITY : fmax(worst, size / scale);
    }
    return worst;
}

static berth_status time_solve(bench *run, phase *work, int64_t vectors, double *ms,
                               double *error) {
    berth_status status = time_median(run, work, ms);
    if (!status && !(status = fetch_x(run, vectors))) {
        *error = fmax(*error, backward_error(run, vectors));
    }
    return status;
}

/* The answer of the timed solve, which is in the host's x, is the first of the repeats. */
static berth_status compare_repeats(bench *run, int64_t repeats, bench_result *result) {
    size_t bytes = (size_t)(run->batch * run->matrix->rows * brt_scalar_bytes(run->type));
    memcpy(run->first_x, run->x.host, bytes);
    result->same_bits = true;
    for (result->repeats = 1; result->repeats < repeats; result->repeats++) {
        berth_status status;
        if ((status = factor(run)) || (status = solve(run)) ||
            (status = fetch_x(run, run->batch))) {
            return status;
        }
        result->same_bits &= memcmp(run->first_x, run->x.host, bytes) == 0;
    }
    return BERTH_OK;
}

/* The one factor serves this phase too, so it reaches in to switch refinement on. A refinement that
 * falls short leaves its figures unknown and spoils no others. */
static berth_status time_refined(bench *run, bench_result *result) {
    run->solver->options.refinement_steps = BRT_REFINEMENT_STEPS;
    berth_status status =
        time_solve(run, solve, run->batch, &result->solve_refined, &result->refined_backward_error);
    result->refinement_steps = statistics_of(run->solver).refinement_steps;
    if (status == BERTH_SINGULAR || status == BERTH_INACCURATE) {
        brt_log(BERTH_LOG_WARNING, "%s", run->error->message);
        return BERTH_OK;
    }
    return status;
}

static int64_t free_bytes(const berth_solver *solver) {
    return solver && solver->place.gpu ? brt_gpu_free_bytes(solver->place.gpu) : -1;
}

static berth_status time_phases(bench *run, const bench_request *request, bench_result *result) {
    berth_status status = make_all_resident(run);
    const int64_t free_before = run->analysis_bytes < 0 ? -1 : free_bytes(run->solver);
    if (status || (status = time_once(run, factor, &result->factor)) ||
        (status = time_median(run, factor, &result->refactor)) ||
        (status = time_solve(run, solve, run->batch, &result->solve, &result->backward_error)) ||
        (status = compare_repeats(run, request->repeats, result))) {
        return status;
    }
    if (request->right_hand_sides > 0) {
        status = time_solve(run, solve_many, run->batch * run->columns, &result->solve_many,
                            &result->backward_error);
    }
    if (!status && run->gpu) {
        status = time_median(run, solve_on_host, &result->solve_host);
        result->peak_device_bytes = brt_gpu_peak_bytes(run->gpu) - run->gpu_bytes;
        result->driver_device_bytes =
            free_before < 0 ? -1 : run->analysis_bytes + free_before - free_bytes(run->solver);
    } else {
        result->solve_host = result->solve;
    }
    /* LU has no place for a diagonal that the matrix lacks. */
    if (!status && statistics_of(run->solver).method != BERTH_METHOD_LU) {
        status = time_median(run, refactor_diagonal, &result->refactor_diagonal);
    }
    return status ? status : time_refined(run, result);
}

/* What a program with host arrays and default options would wait for. */
static berth_status time_job(bench *run, int64_t solves, bench_result *result) {
    double start = brt_now_ms();
    berth_status status = berth_factor_as(run->solver, run->type, run->values.host, run->error);
    result->factor = brt_now_ms() - start;
    for (int64_t k = 0; k < solves && !status; k++) {
        status = solve_on_host(run);
    }
    result->job = result->analyse + brt_now_ms() - start;
    if (!status) {
        result->refined_backward_error = backward_error(run, run->batch);
        result->refinement_steps = statistics_of(run->solver).refinement_steps;
    }
    return status;
}

/* Starts the device, its libraries and the threads on a small dense system. The solver is to be
 * kept, since a driver's context ends with its last user. */
static berth_status warm_up(const berth_options *asked, berth_solver **solver, berth_error *error) {
    enum { ENTRIES = WARM_UP_SIZE * (WARM_UP_SIZE + 1) / 2 };
    static int32_t starts[WARM_UP_SIZE + 1];
    static int32_t rows[ENTRIES];
    static double values[ENTRIES];
    static double x[WARM_UP_SIZE];
    for (int32_t column = 0, k = 0; column < WARM_UP_SIZE; starts[++column] = k) {
        for (int32_t row = column; row < WARM_UP_SIZE; row++, k++) {
            rows[k] = row;
            values[k] = row == column ? 2 * WARM_UP_SIZE : 1;
        }
    }
    berth_matrix matrix = {.rows = WARM_UP_SIZE,
                           .cols = WARM_UP_SIZE,
                           .kind = BERTH_SYMMETRIC,
                           .triangle = BERTH_LOWER,
                           .starts = starts,
                           .indices = rows};
    berth_options options = {
        .size = sizeof options,
        .device = asked->device,
        .threads = asked->threads,
    };
    berth_status status = analyse_quietly(&matrix, &options, solver, error);
    if (status || (status = berth_factor(*solver, values, error))) {
        return status;
    }
    return berth_solve(*solver, x, x, 1, error);
}

static berth_status analyse(bench *run, const bench_request *request, bench_result *result) {
    berth_options options = request->flags.options;
    options.right_hand_sides = (int)run->columns;
    if (request->job_solves > 0) {
        options.expected_factorisations = 1;
        options.expected_solves = (double)request->job_solves;
    } else {
        options.refinement_steps = -1;
    }
    berth_matrix given = *run->matrix;
    if (run->starts) {
        given.layout = BERTH_CSR;
        given.starts = run->starts;
        given.indices = given.column_indices;
    }
    double start = brt_now_ms();
    berth_status status = analyse_quietly(&given, &options, &run->solver, run->error);
    result->analyse = brt_now_ms() - start;
    if (status) {
        return status;
    }
    run->gpu = run->solver->place.gpu;
    result->predicted_device_bytes = statistics_of(run->solver).device_bytes;
    return save_ordering(run->solver, &request->flags, run->error);
}

berth_status run_bench(const bench_request *request, berth_matrix *matrix, berth_solver **solver,
                       bench_result *result, berth_error *error) {
    *result = (bench_result){
        NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, .driver_device_bytes = -1};
    bench run = {.matrix = matrix,
                 .flags = &request->flags,
                 .type = type_of(&request->flags),
                 .batch = brt_max(request->flags.options.batch, 1),
                 .columns = brt_max(request->right_hand_sides, 1),
                 .error = error};
    berth_solver *warm = NULL;
    if (matrix->rows != matrix->cols) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "berth bench times square systems; berth solve --json also gives the times "
                        "of least squares");
    }
    if (matrix->entries == 0) {
        return brt_fail(error, BERTH_WRONG_SIZE, "the matrix has no entries");
    }
    berth_status status =
        request->compresses ? sort_by_rows(matrix, run.type, &run.starts, error) : BERTH_OK;
    status = status ? status : make_host_arrays(&run);
    if (!status && request->job_solves == 0) {
        double start = brt_now_ms();
        status = warm_up(&request->flags.options, &warm, error);
        result->start = brt_now_ms() - start;
    }
    const int64_t free_before = free_bytes(warm);
    if (!status && !(status = analyse(&run, request, result))) {
        run.analysis_bytes = free_before < 0 ? -1 : free_before - free_bytes(warm);
        status = request->job_solves > 0 ? time_job(&run, request->job_solves, result)
                                         : time_phases(&run, request, result);
    }
    free_arrays(&run);
    berth_solver_free(warm);
    *solver = run.solver;
    return status;
}
