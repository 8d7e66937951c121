/* From an outcome to the plan that the caller gets. */
#ifndef BERTH_FIT_PRESENT_H
#define BERTH_FIT_PRESENT_H

#include "fit/plan/planner.h"

typedef enum { BRT_CHECKED, BRT_VOUCHED, BRT_DOUBTED } brt_standing;

/* Sets `*plan` on BERTH_DOES_NOT_FIT too. */
berth_status brt_present(const brt_request *request, const brt_outcome *outcome,
                         brt_standing standing, berth_fit_plan **plan, berth_error *error);

#endif
