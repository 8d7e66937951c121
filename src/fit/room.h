/* How much one device can give a plan. */
#ifndef BERTH_FIT_ROOM_H
#define BERTH_FIT_ROOM_H

#include <berth/fit.h>

#include <stdbool.h>

berth_status brt_check_figure_choice(berth_budget budget, berth_error *error);

typedef struct {
    berth_figure figure; /* may be unknown */
    const char *name;    /* such as "available memory" */
    bool is_managed;     /* it takes managed allocations to reach it */
} brt_room;

/* The figure that `budget` names, or with a warning the next that is known. */
brt_room brt_room_of(const berth_device *device, berth_budget budget);

#endif
