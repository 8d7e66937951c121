/* The solver's kernels, in each scalar type and width. */
#ifndef BERTH_SPARSE_GPU_PROGRAMS_H
#define BERTH_SPARSE_GPU_PROGRAMS_H

#include "device/launch.h"
#include "sparse/factor/gpu/plan.h"

typedef struct {
    void *small[SMALL_CLASS_COUNT];
    void *diagonal;
} brt_gauss_jordan_kernels;

#define BRT_PIVOTING_CLASS(rows) PIVOTING_CLASS_##rows,
enum { PIVOTING_CLASSES(BRT_PIVOTING_CLASS) PIVOTING_CLASS_COUNT };

typedef struct {
    void *small[PIVOTING_CLASS_COUNT];
    void *diagonal;
    void *measure_tiled;
    void *measure_simplicial;
    void *test_pivots;
} brt_pivoting_kernels;

typedef struct {
    void *place_norms;
    void *clear_factor;
    void *place_values;
    void *regularise;
    void *finish_simplicial;
    void *extend_add;
    void *update_tiles;
    void *scale_tiles;
    void *count_pivots;
    void *take_complement;
    brt_gauss_jordan_kernels gauss_jordan; /* a factor has these or the next */
    brt_pivoting_kernels pivoting;
} brt_factor_kernels;

typedef struct {
    void *sum_products;
    void *load_rows;
    void *store_rows;
    void *forward_small;
    void *forward;
    void *backward;
    void *backward_small;
    int slices; /* the work-groups that a group of sums takes */
} brt_solve_kernels;

typedef struct {
    void *multiply;
    void *copy;
} brt_measure_kernels;

/* The selected inverse's kernels. A level runs those from GATHER_SQUARE to INVERT_SMALL. */
typedef enum {
    INVERT_COLUMNS,
    GATHER_SQUARE,
    INVERT_BELOW,
    INVERT_PIVOTS,
    INVERT_SMALL,
    INVERT_SIMPLICIAL,
    SELECT_ENTRIES,
    INVERSE_KERNEL_COUNT
} brt_inverse_work;

berth_status brt_load_inverse_kernels(const brt_factor_spec *spec,
                                      void *kernels[INVERSE_KERNEL_COUNT], berth_error *error);
berth_status brt_load_factor_kernels(const brt_factor_spec *spec, brt_factor_kernels *kernels,
                                     berth_error *error);
berth_status brt_load_solve_kernels(const brt_factor_spec *spec, bool wide,
                                    brt_solve_kernels *kernels, berth_error *error);
berth_status brt_load_measure_kernels(brt_gpu *gpu, brt_measure_kernels *kernels,
                                      berth_error *error);

#endif
