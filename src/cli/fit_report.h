/* How `berth fit` shows a plan. */
#ifndef BERTH_CLI_FIT_REPORT_H
#define BERTH_CLI_FIT_REPORT_H

#include <berth/fit.h>

#include <jansson.h>
#include <stdbool.h>

/* To standard output, on one line. */
void fit_print_arguments(const berth_fit_plan *plan);

/* To standard error. A projection that does not fit is no error, so its shortfall is shown here. */
void fit_print_breakdown(const berth_fit_plan *plan, bool is_projection);

/* NULL for lack of memory. */
json_t *fit_plan_json(const berth_fit_plan *plan);

#endif
