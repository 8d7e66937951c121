/* From a job, its fixed settings and a machine's budgets to arguments that have been checked. */
#ifndef BERTH_FIT_PLAN_PLANNER_H
#define BERTH_FIT_PLAN_PLANNER_H

#include "fit/plan/layout.h"

typedef struct {
    brt_job *job;
    brt_settings settings;
    brt_budgets budgets;
    bool projects; /* choose nothing */
} brt_request;

typedef struct {
    const char **arguments; /* all of them but the limits on saving */
    brt_layout layout;      /* with the request's settings, and usage as the arguments give it */
    int bound;              /* the device that limited it, or BRT_NO_DEVICE */
} brt_outcome;

/* Succeeds whether or not the outcome fits. It needs brt_outcome_free even after a failure. */
berth_status brt_make_plan(const brt_request *request, brt_outcome *outcome, berth_error *error);
void brt_outcome_free(brt_outcome *outcome);

/* Chooses the limits on saving, which come last because they take what is left. */
void brt_finish_plan(const brt_request *request, brt_outcome *outcome);

/* Words the mildest change to a request that makes it fit, having tried it. */
berth_status brt_find_remedy(const brt_request *request, int64_t shortfall, char *remedy,
                             size_t room, berth_error *error);

#endif
