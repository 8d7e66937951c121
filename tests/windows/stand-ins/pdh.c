/* pdh.dll, with the four counters of GPU memory. A device's one client is "pid". */
#include "devices/stand-ins/script.h"

#include <windows.h>

#include <pdh.h>
#include <pdhmsg.h>

enum { NAME_LETTERS = 64 };

static const struct counter {
    const wchar_t *path;
    const char *name;
    bool is_of_process;
} counters[] = {{L"\\GPU Adapter Memory(*)\\Dedicated Usage", "dedicated_in_use", false},
                {L"\\GPU Adapter Memory(*)\\Shared Usage", "shared_in_use", false},
                {L"\\GPU Process Memory(*)\\Dedicated Usage", "dedicated_in_use", true},
                {L"\\GPU Process Memory(*)\\Shared Usage", "shared_in_use", true}};

PDH_FUNCTION PdhOpenQueryW(LPCWSTR source, DWORD_PTR data, PDH_HQUERY *query) {
    (void)source, (void)data;
    *query = handle_of(0);
    return act(WHOLE_API, "PdhOpenQueryW");
}

PDH_FUNCTION PdhAddEnglishCounterW(PDH_HQUERY query, LPCWSTR path, DWORD_PTR data,
                                   PDH_HCOUNTER *counter) {
    (void)query, (void)data;
    for (size_t i = 0; i < ARRAYSIZE(counters); i++) {
        if (!wcscmp(path, counters[i].path)) {
            *counter = (PDH_HCOUNTER)&counters[i];
            return act(WHOLE_API, "PdhAddEnglishCounterW");
        }
    }
    return (PDH_STATUS)PDH_CSTATUS_NO_OBJECT;
}

PDH_FUNCTION PdhGetFormattedCounterArrayW(PDH_HCOUNTER handle, DWORD format, LPDWORD bytes,
                                          LPDWORD count, PPDH_FMT_COUNTERVALUE_ITEM_W items) {
    const struct counter *counter = handle;
    const int devices = device_count();
    const DWORD needed = (DWORD)devices * (sizeof *items + NAME_LETTERS * sizeof(wchar_t));
    const bool fits = *bytes >= needed;
    *bytes = needed;
    *count = 0;
    if (!fits || format != PDH_FMT_LARGE) {
        return (PDH_STATUS)(fits ? PDH_INVALID_ARGUMENT : PDH_MORE_DATA);
    }
    for (int device = 0; device < devices; device++) {
        if (counter->is_of_process && !text_of(device, "pid", NULL)) {
            continue;
        }
        LUID luid;
        char name[NAME_LETTERS] = "";
        wchar_t *wide = (wchar_t *)(items + devices) + (ptrdiff_t)device * NAME_LETTERS;
        copy_luid(device, &luid);
        if (counter->is_of_process) {
            sprintf(name, "pid_%.10s_", text_of(device, "pid", ""));
        }
        sprintf(strchr(name, '\0'), "luid_0x%08lX_0x%08lX_phys_0", luid.HighPart, luid.LowPart);
        mbstowcs(wide, name, NAME_LETTERS);
        items[(*count)++] = (PDH_FMT_COUNTERVALUE_ITEM_W){
            wide, {PDH_CSTATUS_VALID_DATA, .largeValue = number_of(device, counter->name, 0)}};
    }
    return ERROR_SUCCESS;
}

PDH_FUNCTION PdhCollectQueryData(PDH_HQUERY query) {
    (void)query;
    return act(WHOLE_API, "PdhCollectQueryData");
}

PDH_FUNCTION PdhCloseQuery(PDH_HQUERY query) {
    (void)query;
    return ERROR_SUCCESS;
}
