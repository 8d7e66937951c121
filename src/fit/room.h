/* How much one device can give a plan. */
#ifndef BERTH_FIT_ROOM_H
#define BERTH_FIT_ROOM_H

#include <berth/fit.h>

#include <stdbool.h>

berth_status brt_check_figure_choice(berth_budget budget, berth_error *error);

/* The figure to plan on, which may be unknown. `is_managed` says whether it takes managed
 * allocations to reach it. */
berth_figure brt_choose_figure(const berth_device *device, berth_budget budget, bool *is_managed);

#endif
