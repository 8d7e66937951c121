/* One way to run a model, its projector and its draft on some GPUs, and what that takes. */
#ifndef BERTH_FIT_PLAN_LAYOUT_H
#define BERTH_FIT_PLAN_LAYOUT_H

#include "fit/plan/budgets.h"
#include "fit/plan/job.h"

typedef struct {
    brt_job *job;
    brt_settings settings;
    brt_budgets budgets;
    int8_t *overrides; /* what the -ot rules say of each tensor; NULL without rules */

    brt_workload workload;
    int offloaded;
    float shares[BRT_MOST_GPUS];
    brt_placement placement;
    int projector_device;
    int draft_device;
    int draft_offloaded;

    int64_t prompt_cache_mib; /* this and the next are 0 until they are given or chosen */
    int64_t checkpoints;

    /* These two are the header model's figures. */
    brt_bytes target[BRT_MOST_GPUS + 1];
    brt_bytes drafter[BRT_MOST_GPUS + 1]; /* a draft model, or the model's own predictors */
    brt_bytes usage[BRT_MOST_GPUS + 1];   /* of everything, corrected */
} brt_layout;

/* Lays the job out as llama.cpp would with these settings and no fitting. The layout needs
 * brt_layout_free even after a failure. */
berth_status brt_layout_start(brt_layout *layout, brt_job *job, const brt_settings *settings,
                              const brt_budgets *budgets, berth_error *error);
void brt_layout_free(brt_layout *layout);

void brt_layout_set_context(brt_layout *layout, int64_t context);

/* Renews `usage` from the layout's present choices. The first leaves out the model's compute
 * buffers, which is enough to rule many layouts out; the second adds them; the third does both. */
void brt_layout_count_storage(brt_layout *layout);
void brt_layout_count_compute(brt_layout *layout);
void brt_layout_count(brt_layout *layout);

/* Renews `usage` from these figures for the target and the drafter together. */
void brt_layout_total(brt_layout *layout, const brt_bytes models[]);

const brt_allowance *brt_allowance_of(const brt_budgets *budgets, int device);

/* The device with the least to spare, which may be the host. */
int brt_tightest_device(const brt_layout *layout);

/* How far the devices are overfull, together. */
int64_t brt_shortfall(const brt_layout *layout);

#endif
