/* Work that mostly waits for a driver, and so has a thread of its own outside the pool. */
#ifndef BERTH_OS_BACKGROUND_H
#define BERTH_OS_BACKGROUND_H

#include <stdatomic.h>
#include <stdbool.h>

/* The first member of a struct that holds the work's data. */
typedef struct brt_background {
    void (*run)(struct brt_background *work);
    atomic_bool has_ended;
} brt_background;

/* False if there is no thread for it. */
bool brt_start_background(brt_background *work);
void brt_await_background(const brt_background *work);

#endif
