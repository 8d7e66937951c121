/* Runs `berth fit --json`, and reads the last plan. Sizes are MiB, rounded down. */
#ifndef BERTH_TESTS_FIT_PLANS_H
#define BERTH_TESTS_FIT_PLANS_H

#include "fit/models.h"

enum { HOST = -1, MARGIN = 1024 };

/* The host has ample memory unless the flags say otherwise. It must print a plan, fitting or not.
 */
shell_result fit(const char *model, const char *flags_format, ...) BRT_PRINTF(2);

/* The same for a command that was run some other way. */
shell_result take_plan(shell_result result);

/* Exit status 2, nothing on standard output, and `cause` in the message. */
void expect_refusal(const char *model, const char *flags, const char *cause);

const json_t *plan_field(const char *name);
const char *plan_text(const char *name);
int gpu_count(void);

/* The arguments, with spaces between. They last until the next plan. */
const char *arguments(void);

/* The number after a flag, which must be there. */
int argument(const char *flag);

/* `part` is "model", "context", "compute", "available" or "left". */
int64_t bytes_of(int device, const char *part);
int mib(int device, const char *part);
int used_mib(int device);

#endif
