#include "sparse/factor/gpu/programs.h"

extern const char brt_factor_source[], brt_gauss_jordan_source[], brt_solve_source[],
    brt_measure_source[], brt_pivoting_source[], brt_invert_source[];

#ifdef BRT_HAVE_PTX
extern const char brt_factor_double_1_90[], brt_factor_double_1_80[], brt_factor_double_1_50[],
    brt_factor_float_1_50[], brt_gauss_jordan_double_1_50[], brt_gauss_jordan_double_2_50[],
    brt_gauss_jordan_float_1_50[], brt_gauss_jordan_float_2_50[], brt_solve_double_1_50[],
    brt_solve_double_16_80[], brt_solve_double_16_50[], brt_solve_float_1_50[],
    brt_solve_float_16_50[], brt_measure_double_1_50[], brt_pivoting_double_1_50[],
    brt_pivoting_double_2_50[], brt_pivoting_float_1_50[], brt_pivoting_float_2_50[],
    brt_invert_double_1_90[], brt_invert_double_1_80[], brt_invert_double_1_50[];
#define PTX(name, tier) \
    { tier, brt_##name##_##tier }
#else
#define PTX(name, tier) \
    { 0, NULL }
#endif

/* Sixteen rows of doubles would not fit in OpenCL's least local memory. */
int brt_wide_width(const brt_gpu *gpu) {
    return brt_gpu_traits_of(gpu)->api == BRT_CUDA ? 16 : 8;
}

#define SMALL_NAME(rows) "brt_factor_small_" #rows,

static berth_status load_gauss_jordan_kernels(const brt_factor_spec *spec,
                                              brt_gauss_jordan_kernels *kernels,
                                              berth_error *error) {
    static const brt_gpu_code codes[2][2] = {
        {{brt_gauss_jordan_source, "-DREAL=double -DWIDTH=1", {PTX(gauss_jordan_double_1, 50)}},
         {brt_gauss_jordan_source, "-DREAL=double -DWIDTH=2", {PTX(gauss_jordan_double_2, 50)}}},
        {{brt_gauss_jordan_source, "-DREAL=float -DWIDTH=1", {PTX(gauss_jordan_float_1, 50)}},
         {brt_gauss_jordan_source, "-DREAL=float -DWIDTH=2", {PTX(gauss_jordan_float_2, 50)}}}};
    static const char *const names[] = {SMALL_CLASSES(SMALL_NAME) "brt_factor_diagonal", NULL};
    return brt_gpu_load(spec->gpu, &codes[spec->precision == BERTH_SINGLE][spec->is_lu], names,
                        (void **)kernels, error);
}

#define PIVOTING_NAME(rows) "brt_pivot_small_" #rows,

static berth_status load_pivoting_kernels(const brt_factor_spec *spec,
                                          brt_pivoting_kernels *kernels, berth_error *error) {
    static const brt_gpu_code codes[2][2] = {
        {{brt_pivoting_source, "-DREAL=double -DWIDTH=1", {PTX(pivoting_double_1, 50)}},
         {brt_pivoting_source, "-DREAL=double -DWIDTH=2", {PTX(pivoting_double_2, 50)}}},
        {{brt_pivoting_source, "-DREAL=float -DWIDTH=1", {PTX(pivoting_float_1, 50)}},
         {brt_pivoting_source, "-DREAL=float -DWIDTH=2", {PTX(pivoting_float_2, 50)}}}};
    static const char *const names[] = {PIVOTING_CLASSES(PIVOTING_NAME) "brt_pivot_diagonal",
                                        "brt_measure_tiled", "brt_measure_simplicial",
                                        "brt_test_pivots", NULL};
    return brt_gpu_load(spec->gpu, &codes[spec->precision == BERTH_SINGLE][spec->is_lu], names,
                        (void **)kernels, error);
}

berth_status brt_load_factor_kernels(const brt_factor_spec *spec, brt_factor_kernels *kernels,
                                     berth_error *error) {
    static const brt_gpu_code codes[] = {
        {brt_factor_source,
         "-DREAL=double -DWIDTH=1",
         {PTX(factor_double_1, 90), PTX(factor_double_1, 80), PTX(factor_double_1, 50)}},
        {brt_factor_source, "-DREAL=float -DWIDTH=1", {PTX(factor_float_1, 50)}}};
    static const char *const names[] = {"brt_place_norms",       "brt_clear_factor",
                                        "brt_place_values",      "brt_regularise",
                                        "brt_finish_simplicial", "brt_extend_add",
                                        "brt_update_tiles",      "brt_scale_tiles",
                                        "brt_count_pivots",      NULL};
    berth_status status = brt_gpu_load(spec->gpu, &codes[spec->precision == BERTH_SINGLE], names,
                                       (void **)kernels, error);
    return status ? status
           : spec->rule.most_growth > 0
               ? load_pivoting_kernels(spec, &kernels->pivoting, error)
               : load_gauss_jordan_kernels(spec, &kernels->gauss_jordan, error);
}

berth_status brt_load_solve_kernels(brt_gpu *gpu, berth_precision precision, bool wide,
                                    brt_solve_kernels *kernels, berth_error *error) {
    static const brt_gpu_code codes[2][2] = {
        {{brt_solve_source, "-DREAL=double -DWIDTH=1", {PTX(solve_double_1, 50)}},
         {brt_solve_source,
          "-DREAL=double -DWIDTH=8",
          {PTX(solve_double_16, 80), PTX(solve_double_16, 50)}}},
        {{brt_solve_source, "-DREAL=float -DWIDTH=1", {PTX(solve_float_1, 50)}},
         {brt_solve_source, "-DREAL=float -DWIDTH=8", {PTX(solve_float_16, 50)}}}};
    static const char *const names[] = {
        "brt_sum_products", "brt_load_rows", "brt_store_rows",     "brt_forward_small",
        "brt_forward",      "brt_backward",  "brt_backward_small", NULL};
    kernels->slices = wide ? brt_wide_width(gpu) / 2 : 1;
    return brt_gpu_load(gpu, &codes[precision == BERTH_SINGLE][wide], names, (void **)kernels,
                        error);
}

berth_status brt_load_inverse_kernels(const brt_factor_spec *spec,
                                      void *kernels[INVERSE_KERNEL_COUNT], berth_error *error) {
    static const brt_gpu_code code = {
        brt_invert_source,
        "-DREAL=double -DWIDTH=1",
        {PTX(invert_double_1, 90), PTX(invert_double_1, 80), PTX(invert_double_1, 50)}};
    static const char *const names[] = {
        "brt_invert_columns", "brt_gather_square",     "brt_invert_below",   "brt_invert_pivots",
        "brt_invert_small",   "brt_invert_simplicial", "brt_select_entries", NULL};
    return brt_gpu_load(spec->gpu, &code, names, kernels, error);
}

berth_status brt_load_measure_kernels(brt_gpu *gpu, brt_measure_kernels *kernels,
                                      berth_error *error) {
    static const brt_gpu_code code = {
        brt_measure_source, "-DREAL=double -DWIDTH=1", {PTX(measure_double_1, 50)}};
    static const char *const names[] = {"brt_measure_multiply", "brt_measure_copy", NULL};
    return brt_gpu_load(gpu, &code, names, (void **)kernels, error);
}
