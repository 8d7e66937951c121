/* What llama-server saves on the host as it runs: past prompts, and checkpoints of current ones. */
#ifndef BERTH_FIT_PLAN_SAVED_H
#define BERTH_FIT_PLAN_SAVED_H

#include "fit/plan/layout.h"

/* The most that each can come to under the layout's limits, and their sum. */
int64_t brt_prompt_cache_bytes(const brt_layout *layout);
int64_t brt_checkpoints_bytes(const brt_layout *layout);
int64_t brt_saved_bytes(const brt_layout *layout);

/* What the context should leave for checkpoints whose number is yet to be chosen. Without any,
 * a model with states or windows reads the whole conversation again at each turn. */
int64_t brt_checkpoint_reserve(const brt_layout *layout);

/* Sets the limits that were not given, and counts them: the server's defaults, or if `lowers` and
 * the host lacks room for those, what it has room for. */
void brt_limit_saving(brt_layout *layout, bool lowers);

#endif
