#include "os/process.h"

#include "base/memory.h"
#include "os/clock.h"
#include "os/windows/spawn.h"

#include <errno.h>
#include <math.h>

enum { PIPE_BYTES = 1 << 16, JOB_LIST = 0x2000d, IS_OPEN = 1, IS_PIPE = 8 };

/* A backslash is special only in a run that ends at a quote. */
static char *put_argument(char *end, const char *word) {
    if (*word && !strpbrk(word, " \t\n\v\"")) {
        return stpcpy(end, word);
    }
    *end++ = '"';
    for (size_t run = 0;; word++) {
        if (*word == '"' || !*word) {
            end = (char *)memset(end, '\\', run + (*word != '\0')) + run + (*word != '\0');
        }
        if (!*word) {
            return stpcpy(end, "\"");
        }
        run = *word == '\\' ? run + 1 : 0;
        *end++ = *word;
    }
}

/* Each word ends with `separator`, and a zero follows the last. */
static wchar_t *join(const char *const *words, char *(*put)(char *, const char *), char separator) {
    size_t bytes = 2;
    for (const char *const *word = words; *word; word++) {
        bytes += 2 * strlen(*word) + 3;
    }
    char *text = brt_allocate_zeroed(1, bytes);
    wchar_t *wide = brt_allocate((int64_t)bytes, sizeof *wide);
    if (!text || !wide) {
        brt_free(text);
        brt_free(wide);
        errno = ENOMEM;
        return NULL;
    }
    for (char *end = text; *words; words++) {
        end = put(end, *words);
        *end++ = (char)(words[1] ? separator : '\0');
    }
    MultiByteToWideChar(CP_UTF8, 0, text, (int)bytes, wide, (int)bytes);
    brt_free(text);
    return wide;
}

wchar_t *brt_command_line(const char *const *arguments) {
    return join(arguments, put_argument, ' ');
}

HANDLE brt_make_job(DWORD more_limits) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {
        .BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | more_limits};
    HANDLE job = CreateJobObjectW(NULL, NULL);
    if (job) {
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    }
    return job;
}

/* The child is in the job from its first instruction, and inherits these handles alone. */
static bool create(brt_process *process, const wchar_t *program, wchar_t *line, wchar_t *settings,
                   HANDLE handles[4]) {
    brt_inheritance given = {
        BRT_DESCRIPTORS,
        {IS_OPEN, IS_OPEN | IS_PIPE, IS_OPEN | IS_PIPE, IS_OPEN | IS_PIPE, IS_OPEN | IS_PIPE},
        {handles[0], handles[1], handles[1], handles[2], handles[3]}};
    _Alignas(16) char attributes[256];
    SIZE_T bytes = sizeof attributes;
    STARTUPINFOEXW start = {{.cb = sizeof start,
                             .dwFlags = STARTF_USESTDHANDLES | STARTF_FORCEOFFFEEDBACK,
                             .cbReserved2 = sizeof given,
                             .lpReserved2 = (BYTE *)&given,
                             .hStdInput = handles[0],
                             .hStdOutput = handles[1],
                             .hStdError = handles[1]},
                            (LPPROC_THREAD_ATTRIBUTE_LIST)attributes};
    HANDLE job = brt_handle(process->group);
    PROCESS_INFORMATION child;
    for (int i = 0; i < 4; i++) {
        SetHandleInformation(handles[i], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    }
    if (!InitializeProcThreadAttributeList(start.lpAttributeList, 2, 0, &bytes) ||
        !UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                   handles, 4 * sizeof *handles, NULL, NULL) ||
        !UpdateProcThreadAttribute(start.lpAttributeList, 0, JOB_LIST, &job, sizeof job, NULL,
                                   NULL) ||
        !CreateProcessW(program, line, NULL, NULL, TRUE,
                        CREATE_NO_WINDOW | CREATE_UNICODE_ENVIRONMENT |
                            EXTENDED_STARTUPINFO_PRESENT,
                        settings, NULL, &start.StartupInfo, &child)) {
        return false;
    }
    DeleteProcThreadAttributeList(start.lpAttributeList);
    CloseHandle(child.hThread);
    process->id = (intptr_t)child.hProcess;
    return true;
}

static bool make_pipe(intptr_t *ours, HANDLE *theirs, bool we_read) {
    HANDLE ends[2];
    if (!CreatePipe(&ends[0], &ends[1], NULL, PIPE_BYTES)) {
        return false;
    }
    *ours = (intptr_t)ends[!we_read];
    *theirs = ends[we_read];
    return true;
}

static bool copy_input(int input, HANDLE *copy) {
    HANDLE self = GetCurrentProcess();
    if (input >= 0) {
        return DuplicateHandle(self, brt_handle(_get_osfhandle(input)), self, copy, 0, FALSE,
                               DUPLICATE_SAME_ACCESS);
    }
    HANDLE nothing = brt_open_handle("NUL", GENERIC_READ, OPEN_EXISTING, 0);
    *copy = nothing == INVALID_HANDLE_VALUE ? NULL : nothing;
    return *copy != NULL;
}

int brt_start_process(brt_process *process, const char *program, const char *const *arguments,
                      const char *const *environment, int input) {
    *process = (brt_process){0, 0, BRT_CLOSED, BRT_CLOSED, BRT_CLOSED};
    wchar_t path[PATH_MAX];
    wchar_t *line = brt_command_line(arguments);
    wchar_t *settings = environment ? join(environment, stpcpy, '\0') : NULL;
    HANDLE handles[4] = {0};
    int failure = line && settings ? 0 : ENOMEM;
    if (!failure &&
        !((process->group = (intptr_t)brt_make_job(JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION)) &&
          brt_widen_path(program, path) && copy_input(input, &handles[0]) &&
          make_pipe(&process->output, &handles[1], true) &&
          make_pipe(&process->requests, &handles[2], false) &&
          make_pipe(&process->replies, &handles[3], true) &&
          create(process, path, line, settings, handles))) {
        brt_set_errno();
        failure = errno;
    }
    for (int i = 0; i < 4 && handles[i]; i++) {
        CloseHandle(handles[i]);
    }
    brt_free(line);
    brt_free(settings);
    if (failure) {
        brt_kill_process(process);
    }
    return failure;
}

/* The loader's search is set in the child, and a library's own folder comes first anyway. */
char **brt_probe_environment(const char *libraries) {
    (void)libraries;
    char **own = environ;
    size_t count = 0;
    while (own[count++]) {
    }
    char **copy = brt_allocate((int64_t)count, sizeof *copy);
    return copy ? memcpy(copy, own, count * sizeof *copy) : NULL;
}

/* A request is much smaller than the pipe, and only one is ever unanswered. */
void brt_send_request(const brt_process *process, const char *text, size_t bytes) {
    DWORD sent;
    if (process->requests != BRT_CLOSED) {
        WriteFile(brt_handle(process->requests), text, (DWORD)bytes, &sent, NULL);
    }
}

static void close_stream(intptr_t *stream) {
    if (*stream != BRT_CLOSED) {
        CloseHandle(brt_handle(*stream));
        *stream = BRT_CLOSED;
    }
}

/* The child's end of the pipe may live on in a program that it, or the host, has started. */
static ptrdiff_t count_waiting(const brt_process *process, intptr_t stream) {
    const bool has_ended = !process->id || !WaitForSingleObject(brt_handle(process->id), 0);
    DWORD waiting = 0;
    if (stream == BRT_CLOSED || !PeekNamedPipe(brt_handle(stream), NULL, 0, NULL, &waiting, NULL)) {
        return 0;
    }
    return waiting || has_ended ? (ptrdiff_t)waiting : BRT_NOTHING_YET;
}

ptrdiff_t brt_receive(const brt_process *process, intptr_t *stream, char *text, size_t bytes) {
    const ptrdiff_t waiting = count_waiting(process, *stream);
    DWORD count = 0;
    if (waiting == BRT_NOTHING_YET) {
        return waiting;
    }
    if (waiting) {
        ReadFile(brt_handle(*stream), text,
                 (DWORD)((size_t)waiting < bytes ? (size_t)waiting : bytes), &count, NULL);
    }
    if (!count) {
        close_stream(stream);
    }
    return count;
}

static bool has_news(const brt_process *process, intptr_t stream) {
    return stream != BRT_CLOSED && count_waiting(process, stream) != BRT_NOTHING_YET;
}

/* Windows cannot wait on such a pipe. Each nap is a small share of the wait so far. */
void brt_await_processes(const brt_process *processes, int count, double deadline_ms) {
    for (double start = brt_now_ms(), now; (now = brt_now_ms()) < deadline_ms;) {
        for (const brt_process *each = processes; each < processes + count; each++) {
            if (has_news(each, each->replies) || has_news(each, each->output)) {
                return;
            }
        }
        const double nap_ms = fmin(0.2 + (now - start) / 32, 10);
        nanosleep(&(struct timespec){.tv_nsec = (long)(1e6 * nap_ms)}, NULL);
    }
}

void brt_kill_process(brt_process *process) {
    if (process->group) {
        TerminateJobObject(brt_handle(process->group), EXIT_FAILURE);
        CloseHandle(brt_handle(process->group));
        process->group = 0;
    }
    close_stream(&process->requests);
    close_stream(&process->replies);
    close_stream(&process->output);
}

void brt_reap_process(brt_process *process, double deadline_ms) {
    if (process->id) {
        WaitForSingleObject(brt_handle(process->id), (DWORD)fmax(deadline_ms - brt_now_ms(), 0));
        CloseHandle(brt_handle(process->id));
        process->id = 0;
    }
}
