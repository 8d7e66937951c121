#include "probe/windows/wddm.h"

#include "base/memory.h"

const brt_source *const brt_system_sources[] = {&brt_adapters_source, &brt_usage_source, NULL};

bool brt_bind_system_library(const char *file, const char *const *names, void *functions) {
    void *library;
    return !brt_library_open((const char *[]){file, NULL}, &library, NULL) &&
           !brt_library_bind(library, names, functions, NULL);
}

void brt_open_kmt(brt_kmt *kmt) {
    static const char *const names[] = {KMT_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
    kmt_adapters list = {BRT_LENGTH(kmt->adapters), kmt->adapters};
    const bool is_listed =
        brt_bind_system_library("gdi32.dll", names, kmt) && !kmt->D3DKMTEnumAdapters2(&list);
    kmt->count = is_listed ? (int)list.count : 0;
}

void brt_close_kmt(const brt_kmt *kmt) {
    for (int i = 0; i < kmt->count; i++) {
        kmt->D3DKMTCloseAdapter(&(kmt_closing){kmt->adapters[i].handle});
    }
}
