/* Choosing what the settings leave open. */
#ifndef BERTH_FIT_PLAN_SEARCH_H
#define BERTH_FIT_PLAN_SEARCH_H

#include "fit/plan/layout.h"

/* The context gives way first, down to the settings' `fit_context`; then experts leave the GPUs,
 * then layers. Leaves the best layout, or the nearest miss, with its usage counted. Returns the
 * device that kept it from being larger, or BRT_NO_DEVICE if nothing had to give way. */
int brt_search(brt_layout *layout);

#endif
