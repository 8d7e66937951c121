#include "sparse/factor/gpu/programs.h"

extern const char brt_factor_source[], brt_gauss_jordan_source[], brt_solve_source[],
    brt_measure_source[], brt_pivoting_source[], brt_invert_source[];

#define EACH_IMAGE(program, width)                                            \
    brt_##program##_##width##_float64[], brt_##program##_##width##_float32[], \
        brt_##program##_##width##_complex128[], brt_##program##_##width##_complex64[]
extern const brt_cuda_image EACH_IMAGE(factor, 1), EACH_IMAGE(gauss_jordan, 1),
    EACH_IMAGE(gauss_jordan, 2), EACH_IMAGE(pivoting, 1), EACH_IMAGE(pivoting, 2),
    EACH_IMAGE(solve, 1), EACH_IMAGE(invert, 1), brt_solve_16_float64[], brt_solve_16_float32[],
    brt_solve_8_complex128[], brt_solve_8_complex64[], brt_measure_1_float64[];

#define SMALL_NAME(rows) "brt_factor_small_" #rows,
#define PIVOTING_NAME(rows) "brt_pivot_small_" #rows,

/* In the order of the structs that take them. */
static const char *const gauss_jordan_names[] = {SMALL_CLASSES(SMALL_NAME) "brt_factor_diagonal",
                                                 NULL};
static const char *const pivoting_names[] = {PIVOTING_CLASSES(PIVOTING_NAME) "brt_pivot_diagonal",
                                             "brt_measure_tiled", "brt_measure_simplicial",
                                             "brt_test_pivots", NULL};
static const char *const factor_names[] = {"brt_place_norms",
                                           "brt_clear_factor",
                                           "brt_place_values",
                                           "brt_regularise",
                                           "brt_finish_simplicial",
                                           "brt_extend_add",
                                           "brt_update_tiles",
                                           "brt_scale_tiles",
                                           "brt_count_pivots",
                                           "brt_take_complement",
                                           NULL};
static const char *const solve_names[] = {
    "brt_sum_products", "brt_load_rows",    "brt_store_rows",     "brt_forward_small",
    "brt_forward_any",  "brt_backward_any", "brt_backward_small", NULL};
static const char *const invert_names[] = {
    "brt_invert_columns", "brt_gather_square",     "brt_invert_below",   "brt_invert_pivots",
    "brt_invert_small",   "brt_invert_simplicial", "brt_select_entries", NULL};
static const char *const measure_names[] = {"brt_measure_multiply", "brt_measure_copy", NULL};

#define DEFINES_float64 "-DREAL=double"
#define DEFINES_float32 "-DREAL=float"
#define DEFINES_complex128 "-DREAL=double -DCOMPLEX=1"
#define DEFINES_complex64 "-DREAL=float -DCOMPLEX=1"

#define WIDE_CODE(program, width, cuda_width, type)                                 \
    {                                                                               \
        brt_##program##_source, program##_names, DEFINES_##type " -DWIDTH=" #width, \
            brt_##program##_##cuda_width##_##type                                   \
    }
#define CODE(program, width, type) WIDE_CODE(program, width, width, type)

/* In the order of berth_scalar. */
#define EACH_CODE(program, width)                                             \
    {                                                                         \
        CODE(program, width, float64), CODE(program, width, float32),         \
            CODE(program, width, complex128), CODE(program, width, complex64) \
    }

/* Sixteen rows of doubles would not fit in OpenCL's least local memory. */
int brt_wide_width(const brt_gpu *gpu, bool is_complex) {
    return (brt_gpu_traits_of(gpu)->api == BRT_CUDA ? 16 : 8) / (is_complex ? 2 : 1);
}

static const brt_gpu_code *diagonal_code(const brt_factor_spec *spec) {
    static const brt_gpu_code codes[][2][4] = {
        {EACH_CODE(gauss_jordan, 1), EACH_CODE(gauss_jordan, 2)},
        {EACH_CODE(pivoting, 1), EACH_CODE(pivoting, 2)}};
    return &codes[spec->rule.most_growth > 0][spec->is_lu][brt_factor_type(spec)];
}

static const brt_gpu_code *factor_code(const brt_factor_spec *spec) {
    static const brt_gpu_code codes[] = EACH_CODE(factor, 1);
    return &codes[brt_factor_type(spec)];
}

static const brt_gpu_code *solve_code(const brt_factor_spec *spec, bool wide) {
    static const brt_gpu_code codes[][4] = {
        EACH_CODE(solve, 1),
        {WIDE_CODE(solve, 8, 16, float64), WIDE_CODE(solve, 8, 16, float32),
         WIDE_CODE(solve, 4, 8, complex128), WIDE_CODE(solve, 4, 8, complex64)}};
    return &codes[wide][brt_factor_type(spec)];
}

/* The slowest to compile comes first. */
void brt_prefetch_gpu_factor(const brt_factor_spec *spec) {
    const brt_gpu_code *codes[] = {diagonal_code(spec), solve_code(spec, false), factor_code(spec),
                                   brt_operations_code(spec->is_complex)};
    brt_gpu_prefetch(spec->gpu, codes, brt_gpu_traits_of(spec->gpu)->has_fp64 ? 4 : 3,
                     spec->threads);
}

berth_status brt_load_factor_kernels(const brt_factor_spec *spec, brt_factor_kernels *kernels,
                                     berth_error *error) {
    berth_status status = brt_gpu_load(spec->gpu, factor_code(spec), (void **)kernels, error);
    void *diagonal =
        spec->rule.most_growth > 0 ? (void *)&kernels->pivoting : (void *)&kernels->gauss_jordan;
    return status ? status : brt_gpu_load(spec->gpu, diagonal_code(spec), diagonal, error);
}

berth_status brt_load_solve_kernels(const brt_factor_spec *spec, bool wide,
                                    brt_solve_kernels *kernels, berth_error *error) {
    kernels->slices = wide ? brt_wide_width(spec->gpu, spec->is_complex) / 2 : 1;
    return brt_gpu_load(spec->gpu, solve_code(spec, wide), (void **)kernels, error);
}

berth_status brt_load_inverse_kernels(const brt_factor_spec *spec,
                                      void *kernels[INVERSE_KERNEL_COUNT], berth_error *error) {
    static const brt_gpu_code codes[] = EACH_CODE(invert, 1);
    return brt_gpu_load(spec->gpu, &codes[brt_factor_type(spec)], kernels, error);
}

berth_status brt_load_measure_kernels(brt_gpu *gpu, brt_measure_kernels *kernels,
                                      berth_error *error) {
    static const brt_gpu_code code = CODE(measure, 1, float64);
    return brt_gpu_load(gpu, &code, (void **)kernels, error);
}
