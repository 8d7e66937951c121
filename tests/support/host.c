#include "support/host.h"

#include <stdio.h>
#include <stdlib.h>

#ifdef _WIN32
#include <windows.h>

/* Wine starts a Linux program, but cannot wait for it. So the script leaves its status in a file.
 */
int run_on_host(const char *command) {
    char script[64];
    char result[80];
    char line[96];
    snprintf(script, sizeof script, "/tmp/berth-host-%lu-%lu-%llu", GetCurrentProcessId(),
             GetCurrentThreadId(), GetTickCount64());
    snprintf(result, sizeof result, "%s.status", script);
    snprintf(line, sizeof line, "sh %s", script);
    FILE *file = fopen(script, "w");
    if (!file) {
        abort();
    }
    fprintf(file, "unset WINELOADERNOEXEC\n(%s\n)\necho $? >$0.part; mv $0.part $0.status\n",
            command);
    fclose(file);
    PROCESS_INFORMATION process;
    if (!CreateProcessA("\\\\?\\unix/bin/sh", line, NULL, NULL, FALSE, 0, NULL, NULL,
                        &(STARTUPINFOA){.cb = sizeof(STARTUPINFOA)}, &process)) {
        abort();
    }
    while (!(file = fopen(result, "r"))) {
        Sleep(5);
    }
    const int status = fgets(line, sizeof line, file) ? (int)strtol(line, NULL, 10) : -1;
    fclose(file);
    unlink(script);
    unlink(result);
    return status;
}
#else
#include <sys/wait.h>

int run_on_host(const char *command) {
    const int status = system(command);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
#endif
