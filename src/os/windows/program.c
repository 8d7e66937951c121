#include "os/program.h"

#include "base/memory.h"
#include "base/words.h"
#include "os/names.h"
#include "os/windows/spawn.h"

#include <errno.h>
#include <winioctl.h>

/* Only an .exe counts: a batch file would have cmd read the arguments over again. */
static bool is_program(const char *folder, const char *name, char path[PATH_MAX]) {
    const char *extension = strrchr(name, '.');
    struct stat file;
    return snprintf(path, PATH_MAX, "%s%s%s%s", folder, *folder ? "/" : "", name,
                    extension && !_stricmp(extension, ".exe") ? "" : ".exe") < PATH_MAX &&
           stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

/* As in PowerShell, the working directory is not searched. */
bool brt_find_program(const char *name, char path[PATH_MAX]) {
    if (strpbrk(name, BRT_SLASHES)) {
        return is_program("", name, path);
    }
    const char *folders = getenv("PATH");
    for (char entry[PATH_MAX]; brt_next_item(&folders, ";", entry, sizeof entry);) {
        char *folder = entry + (*entry == '"');
        folder[strcspn(folder, "\"")] = '\0';
        if (*folder && is_program(folder, name, path)) {
            return true;
        }
    }
    return false;
}

static BOOL WINAPI leave_to_child(DWORD event) {
    return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

/* Windows cannot replace a process. So this one stays, takes the other with it if it is killed, and
 * ends with the other's status. */
int brt_become_program(const char *const *arguments) {
    char path[PATH_MAX];
    wchar_t wide[PATH_MAX];
    if (!brt_find_program(arguments[0], path) || !brt_widen_path(path, wide)) {
        return ENOENT;
    }
    wchar_t *line = brt_command_line(arguments);
    if (!line) {
        return ENOMEM;
    }
    fflush(NULL);
    AssignProcessToJobObject(brt_make_job(0), GetCurrentProcess());
    SetConsoleCtrlHandler(leave_to_child, TRUE);
    PROCESS_INFORMATION child;
    if (!CreateProcessW(wide, line, NULL, NULL, TRUE, 0, NULL, NULL,
                        &(STARTUPINFOW){.cb = sizeof(STARTUPINFOW)}, &child)) {
        brt_set_errno();
        const int cause = errno;
        brt_free(line);
        return cause;
    }
    DWORD status = EXIT_FAILURE;
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &status);
    exit((int)status);
}

/* A file that is to be deleted on closing could not be opened with fopen. */
FILE *brt_open_shared_file(char path[PATH_MAX]) {
    return brt_name_temporary_file(path) ? fopen(path, "w+x") : NULL;
}

void brt_close_shared_file(FILE *stream, const char *path) {
    fclose(stream);
    unlink(path);
}

bool brt_extend_file(FILE *stream, int64_t bytes) {
    HANDLE file = brt_handle(_get_osfhandle(fileno(stream)));
    return fflush(stream) == 0 &&
           ((DeviceIoControl(file, FSCTL_SET_SPARSE, NULL, 0, NULL, 0, &(DWORD){0}, NULL) &&
             SetFilePointerEx(file, (LARGE_INTEGER){.QuadPart = bytes}, NULL, FILE_BEGIN) &&
             SetEndOfFile(file)) ||
            !brt_set_errno());
}
