/* The stand-in's compiler. Its code object is a target and the path of a module for the CPU. */
#include "machine.h"

#include "support/host.h"

#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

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
    char command[4 * PATH_MAX] = "module=$(" COMPILE_COMMAND;
    char *end = command + strlen(command);
    static const int oldest_clangs[] = {[5] = 14, [6] = 17, [7] = 20};
    end += sprintf(end, " -DHIP_VERSION_MAJOR=%d -U__clang_major__ -D__clang_major__=%d", RELEASE,
                   oldest_clangs[RELEASE]);
    for (int i = 1; i < count; i++) {
        end += sprintf(end, " '%.100s'", options[i]);
    }
    char exchange[64];
    char path[PATH_MAX] = "";
    snprintf(exchange, sizeof exchange, "/tmp/berth-hiprtc-%d", (int)getpid());
    FILE *file = fopen(exchange, "w");
    if (!file || fputs(source, file) < 0 || fclose(file)) {
        return HIPRTC_ERROR_COMPILATION;
    }
    sprintf(end, " <%s) && echo \"$module\" >%s", exchange, exchange);
    file = run_on_host(command) ? NULL : fopen(exchange, "r");
    const bool is_compiled = file && fgets(path, sizeof path, file);
    if (file) {
        fclose(file);
    }
    unlink(exchange);
    if (!is_compiled) {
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
