/* Sparse symmetric systems: analyse a pattern once, then factor and solve as often as needed.
 *
 * Berth never changes or keeps the caller's arrays. Unless a comment says "host", an array may be
 * in host memory, in CUDA device memory, or the result of berth_opencl_array. One solver serves one
 * thread at a time; different solvers are independent. After a failure a solver stays usable. */
#ifndef BERTH_SPARSE_H
#define BERTH_SPARSE_H

#include <berth/berth.h>

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { BERTH_CSC, BERTH_CSR, BERTH_TRIPLETS } berth_layout;
typedef enum { BERTH_GENERAL, BERTH_SYMMETRIC } berth_kind;
typedef enum { BERTH_BOTH, BERTH_LOWER, BERTH_UPPER } berth_triangle;

/* Entries may be unsorted, duplicates are summed, and a diagonal entry may be absent. */
typedef struct {
    int64_t rows;
    int64_t cols;
    berth_layout layout;
    berth_kind kind;
    berth_triangle triangle; /* which entries are given */
    int base;                /* the first index: 0 or 1 */
    int index_bits;          /* 32 or 64; 0 means 32 */
    const void *starts;      /* CSC: cols + 1 offsets; CSR: rows + 1 */
    const void *indices;     /* each entry's row, or for CSR its column */
    const void *columns;     /* triplets: each entry's column */
    int64_t entries;         /* triplets: how many there are */
    const double *values;    /* may be NULL for analysis */
} berth_matrix;

typedef enum {
    BERTH_ORDER_AUTO,
    BERTH_ORDER_MINIMUM_DEGREE,
    BERTH_ORDER_DISSECTION,
    BERTH_ORDER_NATURAL,
    BERTH_ORDER_GIVEN
} berth_ordering;

typedef enum { BERTH_DOUBLE, BERTH_SINGLE } berth_precision;

/* Called on the caller's thread with `done` from 0 to 1. Returning nonzero cancels the call. */
typedef int berth_progress(const char *phase, double done, void *context);

/* Zero is the default of every field: berth_options options = {.size = sizeof options}; */
typedef struct {
    size_t size;
    const char *device; /* "cpu", "cuda[:N]", "opencl[:N]" or "mpi"; else BERTH_DEVICE or "auto" */
    void *stream;       /* a CUstream or, with device "opencl", an in-order cl_command_queue */
    int threads;        /* else what OMP_NUM_THREADS, the affinity mask and the CPU quota allow */

    berth_ordering ordering;
    const void *permutation;   /* the unknowns in pivot order, with the matrix's base and width */
    const char *ordering_file; /* one that berth_save_ordering wrote for the same pattern */
    double expected_factorisations; /* these two steer the choice of ordering and device */
    double expected_solves;

    const int8_t *signs;           /* host; each unknown's pivot sign: 1, -1, or 0 for either */
    double static_regularisation;  /* moves every diagonal entry this far from zero */
    double dynamic_threshold;      /* a pivot that, times its sign, is at most this ... */
    double dynamic_regularisation; /* ... becomes this, times its sign */
    int refuse_tiny_pivots;        /* fail rather than perturb one */

    int refinement_steps;      /* the most for one solve; negative for none */
    int right_hand_sides;      /* the most that one solve usually has; more are taken in turns */
    int batch;                 /* how many matrices share the pattern */
    berth_precision precision; /* of the factor, which becomes double if single falls short */

    berth_progress *progress;
    void *progress_context;
} berth_options;

typedef struct berth_solver berth_solver;

/* A cl_mem in the form that the calls below take in place of a pointer. */
BERTH_API void *berth_opencl_array(void *memory_object);

/* Orders the unknowns, chooses a device and plans the work. `options` may be NULL. A stream, or a
 * device array in `matrix`, fixes the device. */
BERTH_API berth_status berth_analyse(const berth_matrix *matrix, const berth_options *options,
                                     berth_solver **solver, berth_error *error);

/* Factors, or factors again. `values` is in the analysed matrix's order, member after member. The
 * first call takes the factor's memory. If a member's pivot fails, the others are still factored.
 */
BERTH_API berth_status berth_factor(berth_solver *solver, const double *values, berth_error *error);

/* Factors the last values again with a new diagonal: n values for each member. */
BERTH_API berth_status berth_refactor_diagonal(berth_solver *solver, const double *diagonal,
                                               berth_error *error);

/* Solves for `count` vectors of n values for each member, one after another. x may be b.
 *
 * It refines until the backward error is at most 1e-14 or stops falling. After BERTH_INACCURATE or
 * BERTH_SINGULAR, x holds the best answers found. With refinement off nothing is measured or
 * checked, and work on a device array may still be queued on the stream when the call returns. */
BERTH_API berth_status berth_solve(berth_solver *solver, const double *b, double *x, int64_t count,
                                   berth_error *error);

/* The positive, negative and zero pivots of a member's factor, or why it has none. */
BERTH_API berth_status berth_inertia(const berth_solver *solver, int member, int64_t inertia[3],
                                     berth_error *error);

/* Set `size` before reading into it. Text lasts until the next call that changes the solver. */
typedef struct {
    size_t size;
    const char *device; /* as berth_options takes it */
    const char *why;    /* how it was chosen */
    int threads;
    berth_ordering ordering;
    berth_precision precision;

    int64_t entries;        /* of the lower triangle, with the whole diagonal */
    int64_t factor_entries; /* of one L, with its diagonal */
    int64_t stored_entries; /* the same with padding */
    double flops;           /* of one factorisation */
    int64_t host_bytes;     /* what the factors and their work space take */
    int64_t device_bytes;

    int64_t perturbed_pivots; /* in the last factorisation, over all members */
    int64_t regularised_pivots;
    int refinement_steps;  /* the most in the last solve */
    double backward_error; /* the largest in the last solve; NaN if none was measured */

    int rank; /* this process's, on the device "mpi"; otherwise 0 */
} berth_statistics;

BERTH_API berth_status berth_read_statistics(const berth_solver *solver,
                                             berth_statistics *statistics, berth_error *error);

/* Writes the n unknowns in pivot order, with the matrix's base and width, to a host array. */
BERTH_API berth_status berth_read_permutation(const berth_solver *solver, void *permutation,
                                              berth_error *error);

/* Writes the ordering, whole or not at all, for the `ordering_file` option. */
BERTH_API berth_status berth_save_ordering(const berth_solver *solver, const char *path,
                                           berth_error *error);

BERTH_API void berth_solver_free(berth_solver *solver);

#ifdef __cplusplus
}
#endif

#endif
