/* Writing a layout as llama.cpp's arguments, in words that no shell treats specially. */
#ifndef BERTH_FIT_PLAN_ARGUMENTS_H
#define BERTH_FIT_PLAN_ARGUMENTS_H

#include "fit/plan/layout.h"

/* The words, ending with NULL, in one block for brt_free; NULL for lack of memory. */
const char **brt_write_arguments(const brt_layout *layout);

#endif
