/* The GPUs that the solver may choose, each self-tested and measured. */
#ifndef BERTH_SPARSE_PLACEMENT_SURVEY_H
#define BERTH_SPARSE_PLACEMENT_SURVEY_H

#include "sparse/factor/gpu/measure.h"

typedef struct {
    brt_gpu_api api;
    int index; /* negative for a GPU that the solver cannot use */
    brt_gpu_rates rates;
    bool has_second_way; /* it passed through HIP and through OpenCL too, ... */
    int opencl_index;    /* ... at this index */
    char obstacle[240];  /* why it cannot */
} brt_gpu_record;

typedef struct {
    brt_gpu_record record;
    int64_t available_bytes;
    bool shares_host_memory;
} brt_candidate;

enum { BRT_MOST_CANDIDATES = 32 };

typedef struct {
    int count;
    brt_candidate candidates[BRT_MOST_CANDIDATES];
    char obstacle[320]; /* why there are none */
} brt_survey;

/* Memory is read every time. A GPU is probed and measured only if the cache has no record of it. */
void brt_survey_gpus(brt_survey *survey);

#endif
