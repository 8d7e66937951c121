/* How full each adapter is. D3DKMT gives one process's budget and use, and the performance counters
 * everybody's use. */
#include "probe/windows/wddm.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "os/windows/wide.h"

#include <pdh.h>
#include <pdhmsg.h>

#define PDH_FUNCTIONS(X)            \
    X(PdhOpenQueryW)                \
    X(PdhAddEnglishCounterW)        \
    X(PdhCollectQueryData)          \
    X(PdhGetFormattedCounterArrayW) \
    X(PdhCloseQuery)

static struct { PDH_FUNCTIONS(BRT_DECLARED_FIELD) } pdh;

/* The last two are slow, since there is an instance for every process with a window. */
static const struct {
    const wchar_t *path;
    const char *name;
} counters[] = {{L"\\GPU Adapter Memory(*)\\Dedicated Usage", "dedicated"},
                {L"\\GPU Adapter Memory(*)\\Shared Usage", "shared"},
                {L"\\GPU Process Memory(*)\\Dedicated Usage", "bytes"},
                {L"\\GPU Process Memory(*)\\Shared Usage", "host_bytes"}};

enum { ADAPTER_COUNTERS = 2 };

/* A caller that has not opened the adapter has no budget yet. It would get what this process does.
 */
static void say_budget(const brt_kmt *kmt, const kmt_adapter *adapter, HANDLE caller, int group) {
    kmt_budget answer = {caller, adapter->handle, group, .node = 0};
    if (kmt->D3DKMTQueryVideoMemoryInfo(&answer) || !answer.budget) {
        answer = (kmt_budget){NULL, adapter->handle, group, .node = 0};
        if (kmt->D3DKMTQueryVideoMemoryInfo(&answer)) {
            return;
        }
    }
    brt_say_number(group == KMT_LOCAL ? "local/budget" : "non-local/budget", answer.budget);
    brt_say_number(group == KMT_LOCAL ? "local/used" : "non-local/used", answer.usage);
}

static void say_budgets(DWORD pid) {
    brt_kmt kmt;
    brt_open_kmt(&kmt);
    HANDLE caller = OpenProcess(PROCESS_QUERY_INFORMATION, FALSE, pid);
    for (int i = 0; i < kmt.count; i++) {
        brt_speak_of_adapter(&kmt.adapters[i].luid);
        say_budget(&kmt, &kmt.adapters[i], caller, KMT_LOCAL);
        say_budget(&kmt, &kmt.adapters[i], caller, KMT_NON_LOCAL);
    }
    brt_speak_of(-1);
    if (caller) {
        CloseHandle(caller);
    }
    brt_close_kmt(&kmt);
}

/* An instance is "luid_0x00000000_0x0000C3F2_phys_0", or that after "pid_1234_". The GPUs of a
 * linked adapter each hold a copy, so the first stands for all. */
static void say_instance(const PDH_FMT_COUNTERVALUE_ITEM_W *item, const char *name) {
    char instance[128];
    brt_narrow(item->szName, instance, sizeof instance);
    const char *adapter = strstr(instance, "luid_");
    const int64_t bytes = item->FmtValue.largeValue;
    unsigned low;
    unsigned high;
    unsigned node;
    unsigned pid;
    if (item->FmtValue.CStatus > PDH_CSTATUS_NEW_DATA || !adapter ||
        sscanf(adapter, "luid_%x_%x_phys_%u", &high, &low, &node) != 3 || node != 0 || bytes < 0) {
        return;
    }
    brt_speak_of_adapter(&(kmt_luid){low, (int32_t)high});
    if (sscanf(instance, "pid_%u", &pid) != 1) {
        brt_say_number(name, (uint64_t)bytes);
    } else if (bytes >= BRT_MIB) {
        char fact[48];
        snprintf(fact, sizeof fact, "client/%u/%s", pid, name);
        brt_say_number(fact, (uint64_t)bytes);
    }
}

static bool say_counter(PDH_HCOUNTER counter, const char *name) {
    DWORD bytes = 0;
    DWORD count = 0;
    pdh.PdhGetFormattedCounterArrayW(counter, PDH_FMT_LARGE, &bytes, &count, NULL);
    PDH_FMT_COUNTERVALUE_ITEM_W *items = brt_allocate(1, bytes);
    const bool is_read =
        items && !pdh.PdhGetFormattedCounterArrayW(counter, PDH_FMT_LARGE, &bytes, &count, items);
    for (DWORD i = 0; is_read && i < count; i++) {
        say_instance(&items[i], name);
    }
    brt_free(items);
    brt_speak_of(-1);
    return is_read;
}

/* The arguments are the caller's process id, and perhaps "clients". Counters that are missing or
 * turned off are no failure: their facts stay unknown. */
static void read_usage(const char *arguments) {
    static const char *const names[] = {PDH_FUNCTIONS(BRT_DECLARED_NAME) NULL};
    brt_stage("list");
    say_budgets(strtoul(arguments, NULL, 10));

    brt_stage("counters");
    const size_t count = strstr(arguments, "clients") ? BRT_LENGTH(counters) : ADAPTER_COUNTERS;
    PDH_HQUERY query;
    PDH_HCOUNTER added[BRT_LENGTH(counters)] = {0};
    if (!brt_bind_system_library("pdh.dll", names, &pdh) || pdh.PdhOpenQueryW(NULL, 0, &query)) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (pdh.PdhAddEnglishCounterW(query, counters[i].path, 0, &added[i])) {
            added[i] = NULL;
        }
    }
    const bool is_collected = !pdh.PdhCollectQueryData(query);
    for (size_t i = 0; is_collected && i < count; i++) {
        if (added[i] && say_counter(added[i], counters[i].name) && i == ADAPTER_COUNTERS) {
            brt_say("clients", "listed");
        }
    }
    pdh.PdhCloseQuery(query);
}

const brt_source brt_usage_source = {.name = "usage", .read = read_usage};
