#include "machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool has_fault(const char *call) {
    const char *fault = getenv("STAND_IN_FAULT");
    const size_t length = strlen(call);
    if (!fault || strncmp(fault, call, length) != 0 || fault[length] != '=') {
        return false;
    }
    const char *act = fault + length + 1;
    if (!strcmp(act, "print") || !strcmp(act, "abort")) {
        puts("noise from the library");
        fputs("noise from the library\n", stderr);
    }
    if (!strcmp(act, "abort")) {
        abort();
    }
    if (!strcmp(act, "crash")) {
        static int *volatile nowhere;
        *nowhere = 0; /* NOLINT(clang-analyzer-core.NullDereference) */
    }
    while (!strcmp(act, "hang")) {
        sleep(1);
    }
    return strcmp(act, "print") != 0;
}

__attribute__((constructor)) static void on_load(void) {
    has_fault("load");
}
