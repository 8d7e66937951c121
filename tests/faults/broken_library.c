/* Stands in for any vendor's library, and does what BROKEN_LIBRARY says as it is loaded. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((constructor)) static void misbehave(void) {
    const char *fault = getenv("BROKEN_LIBRARY");
    if (!fault || strcmp(fault, "aborts") == 0) {
        abort();
    } else if (strcmp(fault, "crashes") == 0) {
        raise(SIGSEGV);
    } else if (strcmp(fault, "hangs") == 0) {
        sleep(100);
    } else {
        puts("a driver's banner");
        fflush(stdout);
    }
}
