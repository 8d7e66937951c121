#include "os/threads.h"

#include "base/numbers.h"
#include "os/clock.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { QUOTA_LIFE_MS = 1000 };

/* Numerical programs limit every library's threads by this variable. Of a list, the first counts.
 */
static int64_t threads_in_environment(void) {
    const char *text = getenv("OMP_NUM_THREADS");
    int64_t threads = text ? strtoll(text, NULL, 10) : 0;
    return threads > 0 ? threads : BRT_MOST_THREADS;
}

/* Reading the quota takes longer than a small system's whole solve, so a reading lasts a while. */
static int recent_cpu_quota(void) {
    static atomic_int quota;
    static _Atomic double read_at_ms;
    const double now_ms = brt_now_ms();
    if (!quota || now_ms > read_at_ms + QUOTA_LIFE_MS) {
        quota = brt_cpu_quota("");
        read_at_ms = now_ms;
    }
    return quota;
}

int brt_thread_count(int asked) {
    int64_t threads = asked;
    if (asked == 0) {
        threads = brt_min(brt_min(threads_in_environment(), brt_core_count()), recent_cpu_quota());
    }
    return (int)brt_max(brt_min(threads, brt_affordable_threads()), 1);
}
