/* Finding berth-probe and starting it. */
#include "observe/child.h"

#include "base/memory.h"
#include "os/names.h"
#include "os/system.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static atomic_bool is_own_probe;

void brt_be_own_probe(void) {
    is_own_probe = true;
}

/* A relative name would make the working directory a source of programs. */
static bool is_beside(const char *file, char program[PATH_MAX]) {
    return brt_is_absolute(file) &&
           snprintf(program, PATH_MAX, "%.*s/" BRT_PROBE_NAME, (int)(strrchr(file, '/') - file),
                    file) < PATH_MAX &&
           access(program, X_OK) == 0;
}

bool brt_find_probe(const char *given, char program[PATH_MAX]) {
    char file[PATH_MAX];
    if (given || is_own_probe) {
        snprintf(program, PATH_MAX, "%s", given ? given : brt_own_program(file));
        return access(program, X_OK) == 0;
    }
    return is_beside(brt_module_of(&is_own_probe, file), program) ||
           is_beside(brt_module_of(NULL, file), program) ||
           is_beside(BRT_INSTALLED_PROGRAMS "/", program);
}

int brt_start_child(brt_child *child, const char *program, const char *libraries, int input) {
    static const char *const arguments[] = {"berth-probe", BRT_PROBE_ARGUMENT, NULL};
    char **environment = brt_probe_environment(libraries ? libraries : "");
    *child = (brt_child){0};
    int failure = brt_start_process(&child->process, program, arguments,
                                    (const char *const *)environment, input);
    brt_free(environment);
    return failure;
}
