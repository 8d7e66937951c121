/* Writing a layout as llama.cpp's arguments, in words that no shell treats specially. */
#ifndef BERTH_FIT_PLAN_ARGUMENTS_H
#define BERTH_FIT_PLAN_ARGUMENTS_H

#include "fit/plan/layout.h"

enum {
    WRITE_ADDITIONS = 1 << 0, /* leave out what the settings' own words say */
    WRITE_DEVICES = 1 << 1,   /* name the GPUs even if they are all used */
    WRITE_LIMITS = 1 << 2,    /* the limits on saving have been chosen */
    WRITE_OPEN = 1 << 3,      /* leave out what the server's own fitter can choose */
};

/* The words, ending with NULL, in one block for brt_free; NULL for lack of memory. */
const char **brt_write_arguments(const brt_layout *layout, int style);

/* Whether WRITE_OPEN leaves the fitter anything. */
bool brt_can_leave_open(const brt_layout *layout);

#endif
