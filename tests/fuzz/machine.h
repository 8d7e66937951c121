/* What the fuzz targets of discovery share. */
#ifndef BERTH_TESTS_FUZZ_MACHINE_H
#define BERTH_TESTS_FUZZ_MACHINE_H

#include "assess/report.h"

/* Aborts unless the report keeps the promises of <berth/devices.h>. */
void check_report(const brt_report *report);

/* Calls `take` for each part of an input, which is a line "== NAME" and the bytes up to the next.
 */
void for_each_part(const uint8_t *data, size_t bytes,
                   void (*take)(const char *name, const char *text, size_t length));

#endif
