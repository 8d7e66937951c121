/* What is to be loaded, and the memory for working that out. */
#ifndef BERTH_FIT_PLAN_JOB_H
#define BERTH_FIT_PLAN_JOB_H

#include "fit/network/footprint.h"
#include "fit/plan/settings.h"

#include <berth/fit.h>

typedef struct {
    brt_model model;
    brt_model draft; /* has no blocks if there is none */
    brt_gguf projector_file;
    brt_bytes projector;                        /* zero if there is none */
    int64_t adapter_bytes[BRT_MOST_LAYERS + 1]; /* in each slot */
    brt_dag scratch;                            /* `failed` spoils every figure since */
} brt_job;

/* Reads the files that the options name, or else the settings. `job` starts zeroed, and needs
 * brt_job_free even after a failure. */
berth_status brt_job_read(const char *model, const berth_fit_options *options,
                          const brt_settings *settings, brt_opener *remote, brt_job *job,
                          berth_error *error);
void brt_job_free(brt_job *job);

#endif
