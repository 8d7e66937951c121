/* A capture is the facts in a file: {"capture": 1, "berth": "0.1.0", "facts": {"key": "text"}}. */
#ifndef BERTH_OBSERVE_CAPTURE_H
#define BERTH_OBSERVE_CAPTURE_H

#include "observe/facts.h"

#include <jansson.h>

berth_status brt_read_capture(const char *path, brt_facts *facts, berth_error *error);
berth_status brt_write_capture(const char *path, const brt_facts *facts, berth_error *error);

/* It names no host, folder or process. NULL for lack of memory. */
json_t *brt_capture_as_json(const brt_facts *facts);

#endif
