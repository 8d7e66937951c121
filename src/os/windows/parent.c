/* The parent's job ends this process with it. */
#include "os/parent.h"

#include "os/windows/spawn.h"

static HANDLE replies;
static void (*report_crash)(int signal);

static LONG WINAPI report_exception(EXCEPTION_POINTERS *exception) {
    (void)exception;
    report_crash(BRT_FAULTED);
    return EXCEPTION_EXECUTE_HANDLER;
}

static void report_abort(int number) {
    (void)number;
    report_crash(BRT_ABORTED); /* NOLINT(bugprone-signal-handler): it only writes and ends */
}

FILE *brt_join_parent(void (*crashed)(int signal)) {
    STARTUPINFOW start;
    GetStartupInfoW(&start);
    if (start.cbReserved2 != sizeof(brt_inheritance)) {
        return NULL;
    }
    const brt_inheritance *given = (const brt_inheritance *)start.lpReserved2;
    replies = given->handles[BRT_REPLIES];
    SetHandleInformation(replies, HANDLE_FLAG_INHERIT, 0);
    report_crash = crashed;
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    SetUnhandledExceptionFilter(report_exception);
    _set_error_mode(_OUT_TO_STDERR);
    signal(SIGABRT, report_abort);
    SetDllDirectoryW(L""); /* takes the working directory out of the drivers' own searches */
    _setmode(STDIN_FILENO, O_BINARY);
    _setmode(STDOUT_FILENO, O_BINARY);
    _setmode(STDERR_FILENO, O_BINARY);
    _setmode(BRT_REQUESTS, O_BINARY);
    return fdopen(BRT_REQUESTS, "rb");
}

bool brt_send_reply(const char *text, size_t bytes) {
    DWORD sent = 0;
    return !bytes || (WriteFile(replies, text, (DWORD)bytes, &sent, NULL) && sent == bytes);
}

/* ExitProcess would still call every DLL, and a driver may hang there. */
void brt_quit(int status) {
    for (;;) {
        TerminateProcess(GetCurrentProcess(), (UINT)status);
    }
}
