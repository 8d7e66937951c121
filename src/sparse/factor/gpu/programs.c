#include "sparse/factor/gpu/programs.h"

extern const char brt_factor_source[], brt_gauss_jordan_source[], brt_solve_source[],
    brt_measure_source[], brt_pivoting_source[], brt_invert_source[];

#ifdef BRT_HAVE_PTX
#define EACH_PTX(program, width, tier)                                                          \
    brt_##program##_##width##_##tier##_float64[], brt_##program##_##width##_##tier##_float32[], \
        brt_##program##_##width##_##tier##_complex128[],                                        \
        brt_##program##_##width##_##tier##_complex64[]
extern const char EACH_PTX(factor, 1, 50), EACH_PTX(gauss_jordan, 1, 50),
    EACH_PTX(gauss_jordan, 2, 50), EACH_PTX(pivoting, 1, 50), EACH_PTX(pivoting, 2, 50),
    EACH_PTX(solve, 1, 50), brt_factor_1_90_float64[], brt_factor_1_80_float64[],
    brt_factor_1_90_complex128[], brt_factor_1_80_complex128[], brt_solve_16_80_float64[],
    brt_solve_16_50_float64[], brt_solve_16_50_float32[], brt_solve_8_50_complex128[],
    brt_solve_8_50_complex64[], brt_measure_1_50_float64[],
    EACH_PTX(invert, 1, 50), brt_invert_1_90_float64[], brt_invert_1_80_float64[],
    brt_invert_1_90_complex128[], brt_invert_1_80_complex128[];
#define PTX(program, width, tier, type) \
    { tier, brt_##program##_##width##_##tier##_##type }
#else
#define PTX(program, width, tier, type) \
    { 0, NULL }
#endif

#define DEFINES_float64 "-DREAL=double"
#define DEFINES_float32 "-DREAL=float"
#define DEFINES_complex128 "-DREAL=double -DCOMPLEX=1"
#define DEFINES_complex64 "-DREAL=float -DCOMPLEX=1"

#define CODE(program, width, type, ...)                              \
    {                                                                \
        brt_##program##_source, DEFINES_##type " -DWIDTH=" #width, { \
            __VA_ARGS__                                              \
        }                                                            \
    }
#define PLAIN_CODE(program, width, type) CODE(program, width, type, PTX(program, width, 50, type))
#define TENSOR_CODE(program, type)                                               \
    CODE(program, 1, type, PTX(program, 1, 90, type), PTX(program, 1, 80, type), \
         PTX(program, 1, 50, type))

/* In the order of berth_scalar. */
#define EACH_CODE(program, width)                                                         \
    {                                                                                     \
        PLAIN_CODE(program, width, float64), PLAIN_CODE(program, width, float32),         \
            PLAIN_CODE(program, width, complex128), PLAIN_CODE(program, width, complex64) \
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
    static const brt_gpu_code codes[] = {
        TENSOR_CODE(factor, float64), PLAIN_CODE(factor, 1, float32),
        TENSOR_CODE(factor, complex128), PLAIN_CODE(factor, 1, complex64)};
    return &codes[brt_factor_type(spec)];
}

static const brt_gpu_code *solve_code(const brt_factor_spec *spec, bool wide) {
    static const brt_gpu_code codes[][4] = {
        EACH_CODE(solve, 1),
        {CODE(solve, 8, float64, PTX(solve, 16, 80, float64), PTX(solve, 16, 50, float64)),
         CODE(solve, 8, float32, PTX(solve, 16, 50, float32)),
         CODE(solve, 4, complex128, PTX(solve, 8, 50, complex128)),
         CODE(solve, 4, complex64, PTX(solve, 8, 50, complex64))}};
    return &codes[wide][brt_factor_type(spec)];
}

/* The slowest to compile comes first. */
void brt_prefetch_gpu_factor(const brt_factor_spec *spec) {
    const brt_gpu_code *codes[] = {diagonal_code(spec), solve_code(spec, false), factor_code(spec),
                                   brt_operations_code(spec->is_complex)};
    brt_gpu_prefetch(spec->gpu, codes, brt_gpu_traits_of(spec->gpu)->has_fp64 ? 4 : 3,
                     spec->threads);
}

#define SMALL_NAME(rows) "brt_factor_small_" #rows,

static berth_status load_gauss_jordan_kernels(const brt_factor_spec *spec,
                                              brt_gauss_jordan_kernels *kernels,
                                              berth_error *error) {
    static const char *const names[] = {SMALL_CLASSES(SMALL_NAME) "brt_factor_diagonal", NULL};
    return brt_gpu_load(spec->gpu, diagonal_code(spec), names, (void **)kernels, error);
}

#define PIVOTING_NAME(rows) "brt_pivot_small_" #rows,

static berth_status load_pivoting_kernels(const brt_factor_spec *spec,
                                          brt_pivoting_kernels *kernels, berth_error *error) {
    static const char *const names[] = {PIVOTING_CLASSES(PIVOTING_NAME) "brt_pivot_diagonal",
                                        "brt_measure_tiled", "brt_measure_simplicial",
                                        "brt_test_pivots", NULL};
    return brt_gpu_load(spec->gpu, diagonal_code(spec), names, (void **)kernels, error);
}

berth_status brt_load_factor_kernels(const brt_factor_spec *spec, brt_factor_kernels *kernels,
                                     berth_error *error) {
    static const char *const names[] = {"brt_place_norms",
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
    berth_status status =
        brt_gpu_load(spec->gpu, factor_code(spec), names, (void **)kernels, error);
    return status ? status
           : spec->rule.most_growth > 0
               ? load_pivoting_kernels(spec, &kernels->pivoting, error)
               : load_gauss_jordan_kernels(spec, &kernels->gauss_jordan, error);
}

berth_status brt_load_solve_kernels(const brt_factor_spec *spec, bool wide,
                                    brt_solve_kernels *kernels, berth_error *error) {
    static const char *const names[] = {
        "brt_sum_products", "brt_load_rows",    "brt_store_rows",     "brt_forward_small",
        "brt_forward_any",  "brt_backward_any", "brt_backward_small", NULL};
    kernels->slices = wide ? brt_wide_width(spec->gpu, spec->is_complex) / 2 : 1;
    return brt_gpu_load(spec->gpu, solve_code(spec, wide), names, (void **)kernels, error);
}

berth_status brt_load_inverse_kernels(const brt_factor_spec *spec,
                                      void *kernels[INVERSE_KERNEL_COUNT], berth_error *error) {
    static const brt_gpu_code codes[] = {
        TENSOR_CODE(invert, float64), PLAIN_CODE(invert, 1, float32),
        TENSOR_CODE(invert, complex128), PLAIN_CODE(invert, 1, complex64)};
    static const char *const names[] = {
        "brt_invert_columns", "brt_gather_square",     "brt_invert_below",   "brt_invert_pivots",
        "brt_invert_small",   "brt_invert_simplicial", "brt_select_entries", NULL};
    return brt_gpu_load(spec->gpu, &codes[brt_factor_type(spec)], names, kernels, error);
}

berth_status brt_load_measure_kernels(brt_gpu *gpu, brt_measure_kernels *kernels,
                                      berth_error *error) {
    static const brt_gpu_code code = PLAIN_CODE(measure, 1, float64);
    static const char *const names[] = {"brt_measure_multiply", "brt_measure_copy", NULL};
    return brt_gpu_load(gpu, &code, names, (void **)kernels, error);
}
