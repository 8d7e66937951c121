#include "observe/timeout.h"

#include "base/error.h"
#include "observe/text.h"

#include <stdlib.h>

enum { DEFAULT_SECONDS = 15, MOST_SECONDS = 86400 };

berth_status brt_settle_timeout(double *seconds, berth_error *error) {
    const char *text = *seconds == 0 ? getenv("BERTH_TIMEOUT") : NULL;
    if (text && *text && !brt_parse_seconds(text, seconds)) {
        return brt_fail(error, BERTH_BAD_OPTION,
                        "BERTH_TIMEOUT is '%.32s', which is not a positive number of seconds",
                        text);
    }
    *seconds = *seconds == 0 ? DEFAULT_SECONDS : *seconds;
    return *seconds > 0 && *seconds <= MOST_SECONDS
               ? BERTH_OK
               : brt_fail(error, BERTH_BAD_OPTION, "the timeout must be from 0 to %d seconds",
                          MOST_SECONDS);
}
