/* The stand-in's compiler. Its code object is a target and the path of a module for the CPU. */
#include "machine.h"

#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static const char *source;
static char code[PATH_MAX + 300];

hiprtcResult hiprtcCreateProgram(hiprtcProgram *program, const char *text, const char *name,
                                 int header_count, const char **headers, const char **names) {
    (void)name, (void)headers, (void)names;
    source = text;
    *program = (hiprtcProgram)code;
    return header_count ? HIPRTC_ERROR_INVALID_INPUT : HIPRTC_SUCCESS;
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, const char **options) {
    (void)program;
    if (has_fault(__func__) || strncmp(options[0], TARGET_OPTION, strlen(TARGET_OPTION)) != 0) {
        return HIPRTC_ERROR_COMPILATION;
    }
    char command[4 * PATH_MAX] = COMPILE_COMMAND;
    char *end = command + strlen(command);
    end += sprintf(end, " -DHIP_VERSION_MAJOR=%d", RELEASE);
    for (int i = 1; i < count; i++) {
        end += sprintf(end, " '%.100s'", options[i]);
    }
    const int file = memfd_create("source", 0);
    dprintf(file, "%s", source);
    sprintf(end, " < /proc/self/fd/%d", file);
    FILE *output = popen(command, "r");
    char path[PATH_MAX] = "";
    if (!output || !fgets(path, sizeof path, output) || pclose(output)) {
        return HIPRTC_ERROR_COMPILATION;
    }
    snprintf(code, sizeof code, "%.255s %.*s", options[0] + strlen(TARGET_OPTION),
             (int)strcspn(path, "\n"), path);
    return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t *bytes) {
    *bytes = strlen((char *)program) + 1;
    return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCode(hiprtcProgram program, char *to) {
    memcpy(to, program, strlen((char *)program) + 1);
    return HIPRTC_SUCCESS;
}
