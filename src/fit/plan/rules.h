/* llama.cpp's -ot rules, PATTERN=DEVICE, of which the first to match a tensor's name wins. */
#ifndef BERTH_FIT_PLAN_RULES_H
#define BERTH_FIT_PLAN_RULES_H

#include "fit/plan/budgets.h"
#include "fit/plan/settings.h"

/* Gives each tensor the device that a rule names for it, or BRT_NO_DEVICE. */
berth_status brt_apply_rules(const brt_settings *settings, const brt_model *model,
                             brt_budgets *budgets, int8_t overrides[], berth_error *error);

#endif
