#include "os/interrupts.h"

#include "os/windows/wide.h"

#include <pthread.h>

static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;
static bool is_held;

/* It runs on a thread of its own, and the process ends once it returns. So it keeps the lock. */
static BOOL WINAPI wait_for_writer(DWORD event) {
    (void)event;
    pthread_mutex_lock(&writing);
    return FALSE;
}

static void watch(void) {
    SetConsoleCtrlHandler(wait_for_writer, TRUE);
}

void brt_hold_interrupts(const char *path) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch);
    is_held = !brt_is_device(path);
    if (is_held) {
        pthread_mutex_lock(&writing);
    }
}

void brt_release_interrupts(void) {
    if (is_held) {
        pthread_mutex_unlock(&writing);
    }
    is_held = false;
}
