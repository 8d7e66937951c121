/* The measurements behind `berth bench`. */
#ifndef BERTH_CLI_BENCH_RUN_H
#define BERTH_CLI_BENCH_RUN_H

#include "cli/solver_options.h"

typedef struct {
    solver_flags flags;
    int right_hand_sides; /* of a further timed solve; 0 for none */
    int repeats;          /* of the factor and solve whose bits are compared */
    int job_solves;       /* time a whole job with this many, and nothing else; or 0 */
    bool compresses;      /* the triplets into rows, before the analysis is timed */
} bench_request;

/* Times are in milliseconds, and NaN where nothing was measured. */
typedef struct {
    double start; /* the device's, on a small matrix */
    double analyse;
    double factor;
    double refactor;
    double refactor_diagonal;
    double solve;
    double solve_many;
    double solve_host;
    double solve_refined;
    double job;

    double backward_error;
    double refined_backward_error;
    int refinement_steps;
    int64_t repeats;
    bool same_bits;

    int64_t predicted_device_bytes;
    int64_t peak_device_bytes;   /* by Berth's own count */
    int64_t driver_device_bytes; /* by the fall in the driver's free memory; -1 if unknown */
} bench_result;

/* It may reorder the matrix's triplets. The caller frees the solver, after a failure too. */
berth_status run_bench(const bench_request *request, berth_matrix *matrix, berth_solver **solver,
                       bench_result *result, berth_error *error);

#endif
