/* MUMPS with its default settings on one process, for indefinite.py to load. */
#include <berth/berth.h>

#include <dmumps_c.h>
#include <mpi.h>

enum { JOB_END = -2, JOB_START = -1, JOB_FACTOR = 2, JOB_SOLVE = 3, JOB_ANALYSE_AND_FACTOR = 4 };
enum {
    SYMMETRIC_INDEFINITE = 2,
    TOO_FEW_INTEGERS = -8,
    TOO_FEW_REALS = -9,
    MOST_SPARE_PERCENT = 5000
};
enum { PRINTING_CONTROLS = 4, SPARE_PERCENT = 13 };

static DMUMPS_STRUC_C mumps;
static int spare_percent = 20;

static int run(int job) {
    mumps.job = job;
    dmumps_c(&mumps);
    return mumps.infog[0];
}

BERTH_API void peer_start(void) {
    MPI_Init(NULL, NULL);
}

/* Takes one triangle as triplets from 1. The room that delayed pivots needed is remembered, so that
 * a second call does not pay for finding it. */
BERTH_API int peer_factor(int n, int entries, int *rows, int *columns, double *values) {
    mumps = (DMUMPS_STRUC_C){
        .sym = SYMMETRIC_INDEFINITE, .par = 1, .comm_fortran = MPI_Comm_c2f(MPI_COMM_WORLD)};
    run(JOB_START);
    for (int i = 0; i < PRINTING_CONTROLS; i++) {
        mumps.icntl[i] = 0;
    }
    mumps.n = n;
    mumps.nnz = entries;
    mumps.irn = rows;
    mumps.jcn = columns;
    mumps.a = values;
    mumps.icntl[SPARE_PERCENT] = spare_percent;
    int code = run(JOB_ANALYSE_AND_FACTOR);
    while ((code == TOO_FEW_INTEGERS || code == TOO_FEW_REALS) &&
           spare_percent < MOST_SPARE_PERCENT) {
        mumps.icntl[SPARE_PERCENT] = spare_percent *= 3;
        code = run(JOB_FACTOR);
    }
    return code;
}

BERTH_API int peer_solve(double *x) {
    mumps.rhs = x;
    return run(JOB_SOLVE);
}

BERTH_API void peer_release(void) {
    run(JOB_END);
}

BERTH_API void peer_end(void) {
    MPI_Finalize();
}
