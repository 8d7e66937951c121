#include "os/interrupts.h"

#include "base/memory.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/stat.h>

static const int held[] = {SIGINT, SIGTERM, SIGHUP};
static struct sigaction before[BRT_LENGTH(held)];
static atomic_int pending;

static void note(int number) {
    pending = number;
}

/* Blocking them would not do: the solver's threads would take them. */
void brt_hold_interrupts(const char *path) {
    struct stat old;
    bool is_file = stat(path, &old) != 0 || S_ISREG(old.st_mode);
    struct sigaction noting = {.sa_handler = note, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < BRT_LENGTH(held); i++) {
        sigaction(held[i], is_file ? &noting : NULL, &before[i]);
    }
}

void brt_release_interrupts(void) {
    for (size_t i = 0; i < BRT_LENGTH(held); i++) {
        sigaction(held[i], &before[i], NULL);
    }
    int number = atomic_exchange(&pending, 0);
    if (number) {
        raise(number);
    }
}
