/* The memory that a plan may use. */
#ifndef BERTH_FIT_PLAN_BUDGETS_H
#define BERTH_FIT_PLAN_BUDGETS_H

#include "fit/plan/correction.h"
#include "fit/speed/bandwidth.h"

#include <berth/fit.h>

#define BRT_MANAGED_VARIABLE "GGML_CUDA_ENABLE_UNIFIED_MEMORY"

typedef struct {
    char name[24]; /* llama.cpp's */
    char id[64];
    char description[96];
    char limit[64]; /* which figure `bytes` is, and what bounds it */
    int number;     /* its place in llama.cpp's list */
    int pool;       /* equal for GPUs that share a memory other than the host's */
    int64_t total;
    int64_t bytes;
    int64_t own_bytes; /* use beyond this comes out of the host's memory */
    bool shares_host;
    bool managed;
    bool counts_runtime; /* a given budget is for the buffers alone */
    brt_bandwidth bandwidth;
    brt_correction *correction; /* shared by every copy; NULL for none */
} brt_allowance;

typedef struct {
    brt_allowance gpus[BRT_MOST_GPUS];
    brt_allowance host;
    int gpu_count;
    int listed_count;       /* the GPUs that llama.cpp would use unless told otherwise */
    bool names_are_guessed; /* only their numbers are sure */
    bool names_are_sure;    /* the back end was named, or is being asked */
    bool widens_cache;      /* the back end is CUDA or its twin for HIP */
    int64_t margin;
} brt_budgets;

/* From the options' figures, and from discovery for those that they lack. */
berth_status brt_gather_budgets(const berth_fit_options *options, brt_budgets *budgets,
                                berth_error *error);

/* The API, as berth_discovery_options names it, whose devices' names start so; or NULL. */
const char *brt_api_of_prefix(const char *prefix);

/* Gives every GPU's name the first `letters` of `name`. */
void brt_adopt_prefix(brt_budgets *budgets, const char *name, size_t letters);

/* The GPU that llama.cpp calls by the first `length` letters of `name`. Where names are guessed,
 * they take on its spelling. */
berth_status brt_find_gpu(brt_budgets *budgets, const char *name, size_t length, int *gpu,
                          berth_error *error);

/* Keeps the GPUs of a -dev list, in its order. */
berth_status brt_select_gpus(brt_budgets *budgets, const char *list, berth_error *error);
void brt_drop_gpu(brt_budgets *budgets, int gpu);

/* What a device has left, counting others' use of the same memory. The host is device gpu_count. */
int64_t brt_left_over(const brt_budgets *budgets, const brt_bytes usage[], int device);

/* The same, less the margins: negative if the device is overfull. */
int64_t brt_spare(const brt_budgets *budgets, const brt_bytes usage[], int device);

#endif
