/* How `berth fit` shows a plan. */
#ifndef BERTH_CLI_FIT_REPORT_H
#define BERTH_CLI_FIT_REPORT_H

#include <berth/fit.h>

#include <jansson.h>
#include <stdbool.h>

/* To standard error. A projection that does not fit is no error, so its shortfall is shown here.
 * `server` is the one that was to check the plan, or NULL. */
void fit_print_breakdown(const berth_fit_plan *plan, bool is_projection, const char *server);

/* Such as "45 to 88". */
void fit_format_speed(berth_fit_speed speed, char *text, size_t room);

/* These give NULL for lack of memory. Text that is not UTF-8 has '?' for its other bytes. */
json_t *fit_any_text(const char *text);
json_t *fit_words_json(const char *const *words);
json_t *fit_plan_json(const berth_fit_plan *plan, const char *const *arguments);

#endif
