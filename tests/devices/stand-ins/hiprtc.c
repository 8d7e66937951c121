/* libhiprtc, which in HIP 5 is part of the runtime. Its code is the name of the target. */
#include "script.h"

#include <hip/hiprtc.h>
#include <stdio.h>
#include <string.h>

static char target[256];

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, const char **options) {
    (void)program;
    if (count != 1 || strncmp(options[0], TARGET_OPTION, strlen(TARGET_OPTION)) != 0) {
        return HIPRTC_ERROR_INVALID_OPTION;
    }
    snprintf(target, sizeof target, "%s", options[0] + strlen(TARGET_OPTION));
    return act(WHOLE_API, "compile");
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t *bytes) {
    (void)program;
    *bytes = strlen(target) + 1;
    return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCode(hiprtcProgram program, char *code) {
    (void)program;
    stpcpy(code, target);
    return HIPRTC_SUCCESS;
}

ONLY_ACTS(hiprtcCreateProgram)
