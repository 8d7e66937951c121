/* Assertions on the JSON of `berth devices`. A path is as in "0.memory.pool" or "host.limited_by":
 * one that starts with a number is in that device. */
#ifndef BERTH_TESTS_DEVICES_EXPECT_H
#define BERTH_TESTS_DEVICES_EXPECT_H

#include "devices/fake_machine.h"

/* Each makes the report that the assertions read. The first runs the probes, and also checks that a
 * capture replays to the same report; the second does not; the third reads only the machine's
 * files. */
void survey(const char *flags_format, ...) BRT_PRINTF(1);
void survey_once(const char *flags);
void survey_files(void);
void take_report(shell_result result);

#define SURVEY() survey("%s", "")

const json_t *report_part(const char *path);
int64_t number_at(const char *path);

/* `expected` is JSON, but a string needs no quotes. */
void expect(const char *path, const char *expected);
void expect_devices(int count);

/* A negative number stands for null. */
void expect_number(const char *path, int64_t number);
void expect_bytes(int device, const char *figure, int64_t bytes);

void expect_status(int device, const char *status);

/* The status of a device's view through an API, and its index there. */
void expect_view(int device, const char *api, const char *status, int index);

enum { THE_MACHINE = -1 };

/* A problem of that code whose reason or remedy has `part`. */
void expect_problem(int device, const char *code, const char *part);
void expect_no_problem(int device, const char *code);

/* What `berth pick` prints, on success. */
void expect_pick(const char *flags, const char *expected);

#endif
