/* Large semidefinite blocks, projected on the host by LAPACK. Only a problem that has one loads it.
 */
#include "conic/solver.h"

#include "base/memory.h"
#include "os/library.h"
#include "os/names.h"

#include <math.h>
#include <string.h>

/* LAPACK counts its work space in 32 bits. */
enum { LARGEST_ORDER = 32000 };

/* The last two arguments are the lengths of Fortran's strings. */
#define LAPACK_FUNCTIONS(X)                                                                        \
    X(void, dsyevd_,                                                                               \
      (const char *job, const char *side, const int *n, double *a, const int *lda, double *values, \
       double *work, const int *work_count, int *indices, const int *index_count, int *info,       \
       size_t, size_t))                                                                            \
    X(void, dsyrk_,                                                                                \
      (const char *side, const char *op, const int *n, const int *k, const double *alpha,          \
       const double *a, const int *lda, const double *beta, double *c, const int *ldc, size_t,     \
       size_t))

typedef struct {
    LAPACK_FUNCTIONS(BRT_FUNCTION_FIELD)
} lapack;

struct brt_eigensolver {
    lapack functions;
    double *matrix;
    double *values;
    double *work; /* LAPACK's, which before and after it holds a block packed, and one whole */
    int *indices;
    int work_count;
    int index_count;
};

static _Atomic(void *) lent[2];

void brt_lend_lapack(void *dsyevd, void *dsyrk) {
    lent[1] = dsyrk;
    lent[0] = dsyevd;
}

static berth_status load_lapack(lapack *functions, int order, berth_error *error) {
    static const char *const sonames[] = {LAPACK_SONAMES, NULL};
    static const char *const names[] = {LAPACK_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
    if (lent[0]) {
        memcpy(functions, (void *[]){lent[0], lent[1]}, sizeof *functions);
        return BERTH_OK;
    }
    void *library;
    berth_error cause;
    if (brt_library_open(sonames, &library, &cause) ||
        brt_library_bind(library, names, functions, &cause)) {
        return brt_fail(error, BERTH_MISSING_LIBRARY,
                        "a semidefinite block of order %d, above %d, needs OpenBLAS or LAPACK: %s",
                        order, SMALL_ORDER, cause.message);
    }
    return BERTH_OK;
}

berth_status brt_start_eigensolver(int order, brt_eigensolver **eigensolver, berth_error *error) {
    if (order > LARGEST_ORDER) {
        return brt_fail(error, BERTH_WRONG_SIZE,
                        "a semidefinite block has the order %d, and LAPACK takes at most %d", order,
                        LARGEST_ORDER);
    }
    brt_eigensolver *e = *eigensolver = BRT_NEW_ZEROED(brt_eigensolver, 1);
    if (e) {
        e->work_count = 2 * order * order + 128 * order + 1;
        e->index_count = 5 * order + 3;
        e->matrix = BRT_NEW(double, (int64_t)order *order);
        e->values = BRT_NEW(double, order);
        e->work = BRT_NEW(double, e->work_count);
        e->indices = BRT_NEW(int, e->index_count);
    }
    return e && e->matrix && e->values && e->work && e->indices
               ? load_lapack(&e->functions, order, error)
               : brt_no_memory(error, "a semidefinite block's eigenvectors");
}

void brt_free_eigensolver(brt_eigensolver *e) {
    if (e) {
        brt_free(e->matrix);
        brt_free(e->values);
        brt_free(e->work);
        brt_free(e->indices);
        brt_free(e);
    }
}

/* Projects the packed block in `work`. The whole matrix is √2 times the block's, so that only its
 * diagonal differs from the packed entries. LAPACK may never end on a value that is not finite. */
static void project(brt_eigensolver *e, int order) {
    const int64_t n = order;
    double *packed = e->work;
    bool is_finite = true;
    for (int64_t j = 0, at = 0; j < n; j++) {
        for (int64_t i = j; i < n; i++, at++) {
            e->matrix[j * n + i] = i == j ? packed[at] * sqrt(2) : packed[at];
            is_finite &= isfinite(e->matrix[j * n + i]);
        }
    }
    int failure = !is_finite;
    if (is_finite) {
        e->functions.dsyevd_("V", "L", &order, e->matrix, &order, e->values, e->work,
                             &e->work_count, e->indices, &e->index_count, &failure, 1, 1);
    }
    int count = 0;
    for (int64_t j = n - 1; j >= 0 && !failure && e->values[j] > 0; j--, count++) {
        const double root = sqrt(e->values[j]);
        for (int64_t i = 0; i < n; i++) {
            e->matrix[j * n + i] *= root;
        }
    }
    double *whole = e->work + n * n;
    if (count > 0) {
        e->functions.dsyrk_("L", "N", &order, &count, &(double){1}, e->matrix + (n - count) * n,
                            &order, &(double){0}, whole, &order, 1, 1);
    }
    for (int64_t j = 0, at = 0; j < n; j++) {
        for (int64_t i = j; i < n; i++, at++) {
            const double value = failure ? NAN : count > 0 ? whole[j * n + i] : 0;
            packed[at] = i == j ? value / sqrt(2) : value;
        }
    }
}

berth_status brt_project_large_blocks(berth_conic *solver, berth_error *error) {
    const brt_cones *cones = &solver->cones;
    brt_eigensolver *e = solver->eigensolver;
    berth_status status = BERTH_OK;
    for (int index = cones->starts[BRT_PSD_CHUNKS];
         index < cones->starts[BRT_BLOCK_RUNS] && !status; index += cones->blocks[index].chunks) {
        const cone_block *block = &cones->blocks[index];
        const int rows = block->order * (block->order + 1) / 2;
        if (!(status = brt_get_items(solver, VECTOR_S, block->first, rows, e->work, error))) {
            project(e, block->order);
            status = brt_put_items(solver, VECTOR_U, block->first, rows, e->work, error);
        }
    }
    return status;
}
