#include "os/background.h"

#include "os/clock.h"
#include "os/threads.h"

enum { NAP_NS = 100000 };

static void *run(void *argument) {
    brt_background *work = argument;
    work->run(work);
    work->has_ended = true;
    return NULL;
}

bool brt_start_background(brt_background *work) {
    return brt_start_thread(run, work);
}

void brt_await_background(const brt_background *work) {
    while (!work->has_ended) {
        nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    }
}
