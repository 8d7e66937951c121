/* The host and its processes. The GPUs are a probe's business, since asking loads their drivers. */
#include "observe/system.h"

#include "observe/monitor.h"
#include "observe/timeout.h"
#include "observe/wddm.h"
#include "os/clock.h"
#include "os/library.h"
#include "os/windows/wide.h"

static void observe_host_memory(brt_facts *facts) {
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    brt_set_fact(facts, "host/", "system", "windows");
    if (GlobalMemoryStatusEx(&memory)) {
        brt_set_number(facts, "host/", "ram_total", (int64_t)memory.ullTotalPhys);
        brt_set_number(facts, "host/", "ram_available", (int64_t)memory.ullAvailPhys);
        brt_set_number(facts, "host/", "commit_available", (int64_t)memory.ullAvailPageFile);
    }
}

/* GetVersionEx tells each program only of the releases that its manifest names. */
static void observe_release(brt_facts *facts) {
    LONG(WINAPI * get_version)(OSVERSIONINFOW *);
    HMODULE core = GetModuleHandleW(L"ntdll.dll");
    OSVERSIONINFOW version = {.dwOSVersionInfoSize = sizeof version};
    if (!brt_library_bind(core, (const char *[]){"RtlGetVersion", NULL}, &get_version, NULL) &&
        !get_version(&version)) {
        char release[48];
        snprintf(release, sizeof release, "%lu.%lu.%lu", version.dwMajorVersion,
                 version.dwMinorVersion, version.dwBuildNumber);
        brt_set_fact(facts, "host/", "release", release);
    }
    if (GetProcAddress(core, "wine_get_version")) {
        brt_set_fact(facts, "host/", "wine", "present");
    }
}

bool brt_can_observe_under(const char *root) {
    return !strcmp(root, "/");
}

void brt_observe_system(brt_files *files) {
    observe_host_memory(files->facts);
    observe_release(files->facts);
    brt_set_fact(files->facts, "host/", "machine", "x86_64");
    brt_observe_environment(files->facts);
}

void brt_observe_memory(brt_files *files, int64_t address, bool may_be_amd) {
    observe_host_memory(files->facts);
    char program[PATH_MAX];
    char command[48];
    double seconds = 0;
    const bool has_gpu = address >= 0 || may_be_amd;
    if (!has_gpu || !brt_find_probe(NULL, program) || brt_settle_timeout(&seconds, NULL)) {
        return;
    }
    const double deadline_ms = brt_now_ms() + 1e3 * seconds;
    brt_monitor monitor = {0};
    brt_spell_usage_command(command);
    brt_ask_monitor(&monitor, program, "adapters read all", files->facts, BRT_ADAPTERS,
                    deadline_ms);
    brt_ask_monitor(&monitor, program, command, files->facts, BRT_USAGE, deadline_ms);
    brt_stop_monitor(&monitor);
}

void brt_reread_files(brt_files *files) {
    observe_host_memory(files->facts);
}

void brt_files_free(brt_files *files) {
    (void)files;
}

/* The performance counters have listed the clients already. */
void brt_observe_drm_clients(brt_files *files) {
    (void)files;
}

void brt_observe_process(brt_files *files, int pid) {
    const brt_fact_prefix prefix = brt_prefix_at(files->facts, "process/%d/", pid);
    HANDLE process = brt_prefix_exists(&prefix)
                         ? NULL
                         : OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)pid);
    if (!process) {
        return;
    }
    wchar_t wide[PATH_MAX];
    char path[PATH_MAX];
    if (QueryFullProcessImageNameW(process, 0, wide, &(DWORD){PATH_MAX}) &&
        brt_narrow_path(wide, path) && strchr(path, '/')) {
        brt_set_fact(files->facts, prefix.text, "name", strrchr(path, '/') + 1);
        brt_set_fact(files->facts, prefix.text, "role", pid == getpid() ? "caller" : "other");
    }
    CloseHandle(process);
}
