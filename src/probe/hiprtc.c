/* hiprtc, for the test kernel and for the solver's kernels. */
#include "probe/probe.h"

#include "base/memory.h"
#include "observe/text.h"
#include "os/rocm.h"
#include "vendor/hip.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_OPTIONS = 16 };

static struct { HIPRTC_FUNCTIONS(BRT_FUNCTION_FIELD) } hiprtc;

static struct { HIPRTC_LOG_FUNCTIONS(BRT_FUNCTION_FIELD) } logs;

/* HIP 5 has the compiler inside it. A runtime that an application brings has it alongside. */
static void load_compiler(void *runtime, int major_version) {
    static const char *const names[] = {HIPRTC_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
    static const char *const log_names[] = {HIPRTC_LOG_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
    char path[PATH_MAX] = "";
    brt_hip_files files;
    brt_library_path(runtime, "hipRuntimeGetVersion", path);
    brt_list_hiprtc_files(path, major_version, &files);
    void *library = runtime;
    if (brt_library_bind(library, names, &hiprtc, NULL) &&
        (brt_library_open(files.names, &library, NULL) ||
         brt_library_bind(library, names, &hiprtc, NULL))) {
        brt_give_up("skipped", HIPRTC_NAME ", which compiles kernels, is not installed",
                    major_version);
    }
    brt_library_bind(library, log_names, &logs, NULL);
}

static const char *first_error(hip_program program) {
    size_t bytes = 0;
    char *log = NULL;
    if (!logs.hiprtcGetProgramLogSize || logs.hiprtcGetProgramLogSize(program, &bytes) ||
        !(log = brt_allocate_zeroed(1, bytes + 1)) || logs.hiprtcGetProgramLog(program, log)) {
        return "";
    }
    const char *error = strstr(log, "error");
    return error ? error : log;
}

char *brt_run_hiprtc(void *runtime, int major_version, const char *target, const char *source,
                     char *flags, size_t *bytes) {
    load_compiler(runtime, major_version);
    char option[300];
    snprintf(option, sizeof option, "%s=%.256s",
             major_version < 6 ? "--gpu-architecture" : "--offload-arch", target);
    const char *options[MOST_OPTIONS] = {option};
    int count = 1;
    while (flags && count < MOST_OPTIONS) {
        options[count++] = strsep(&flags, " ");
    }
    hip_program program = NULL;
    if (hiprtc.hiprtcCreateProgram(&program, source, "berth.hip", 0, NULL, NULL) ||
        hiprtc.hiprtcCompileProgram(program, count, options) ||
        hiprtc.hiprtcGetCodeSize(program, bytes)) {
        const char *error = program ? first_error(program) : "";
        brt_give_up("skipped", "hiprtc cannot compile with %s%s%.*s", option, *error ? ": " : "",
                    (int)strcspn(error, "\n"), error);
    }
    char *code = brt_allocate(1, *bytes);
    brt_require(code ? hiprtc.hiprtcGetCode(program, code) : HIP_NO_MEMORY, "hiprtcGetCode");
    return code;
}

/* The arguments are the runtime's version, the target and the runtime's path. Standard input is a
 * file that holds a line of flags and the source, and takes the code in their place. */
static void compile_input(const char *arguments) {
    char version[16] = "";
    char target[256] = "";
    brt_next_item(&arguments, " ", version, sizeof version);
    brt_next_item(&arguments, " ", target, sizeof target);
    const off_t size = lseek(STDIN_FILENO, 0, SEEK_END);
    char *source = BRT_NEW_ZEROED(char, size + 1);
    if (!arguments || !source || pread(STDIN_FILENO, source, (size_t)size, 0) != size ||
        !strchr(source, '\n')) {
        brt_give_up("failed", "there is no source to compile");
    }
    char *flags = strsep(&source, "\n");
    void *known;
    void *runtime = brt_require_library((const char *[]){arguments, NULL},
                                        (const char *[]){"hipRuntimeGetVersion", NULL}, &known);
    brt_stage("compile");
    size_t bytes = 0;
    const char *code = brt_run_hiprtc(runtime, (int)(brt_parse_number(version) / 10000000), target,
                                      source, flags, &bytes);
    if (ftruncate(STDIN_FILENO, 0) || pwrite(STDIN_FILENO, code, bytes, 0) != (ssize_t)bytes) {
        brt_give_up("failed", "cannot return the code: %s", strerror(errno));
    }
}

const brt_source brt_hiprtc_source = {.name = "hiprtc", .read = compile_input};
