#include "os/threads.h"

#include "base/numbers.h"

#include <stdlib.h>

/* Numerical programs limit every library's threads by this variable. Of a list, the first counts.
 */
static int64_t threads_in_environment(void) {
    const char *text = getenv("OMP_NUM_THREADS");
    int64_t threads = text ? strtoll(text, NULL, 10) : 0;
    return threads > 0 ? threads : BRT_MOST_THREADS;
}

int brt_thread_count(int asked) {
    int64_t threads = asked;
    if (asked == 0) {
        threads = brt_min(brt_min(threads_in_environment(), brt_core_count()), brt_cpu_quota(""));
    }
    return (int)brt_max(brt_min(threads, brt_affordable_threads()), 1);
}
