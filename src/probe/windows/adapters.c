/* Which adapters there are. DXGI names and sizes them, DXCore says which are integrated, and D3DKMT
 * where they are on the bus. None of it makes a device. */
#include "probe/windows/wddm.h"

#include "os/windows/wide.h"
#include "vendor/dxcore.h"

#include <dxgi.h>

static const GUID dxgi_factory_id = {
    0x770aae78, 0xf26f, 0x4dba, {0xa8, 0x29, 0x25, 0x3c, 0x83, 0xd1, 0xb3, 0x87}};

static bool ask_kmt(const brt_kmt *kmt, const LUID *luid, int kind, void *answer, size_t bytes) {
    for (const kmt_adapter *each = kmt->adapters; each < kmt->adapters + kmt->count; each++) {
        if (!memcmp(&each->luid, luid, sizeof *luid)) {
            return !kmt->D3DKMTQueryAdapterInfo(
                &(kmt_question){each->handle, kind, answer, (uint32_t)bytes});
        }
    }
    return false;
}

/* A remote desktop's display is listed under the name and the sizes of the GPU that draws it. */
static void describe_by_kmt(const brt_kmt *kmt, const LUID *luid) {
    kmt_address at;
    uint32_t type = 0;
    if (ask_kmt(kmt, luid, KMT_ADDRESS, &at, sizeof at) && at.bus <= UINT8_MAX) {
        brt_say_pci(0, at.bus, at.slot, at.function);
    }
    ask_kmt(kmt, luid, KMT_TYPE, &type, sizeof type);
    if (type & (KMT_IS_SOFTWARE | KMT_IS_INDIRECT_DISPLAY)) {
        brt_say("software", "1");
    }
    if (type & KMT_IS_HYBRID_INTEGRATED) {
        brt_say("integrated", "1");
    }
}

/* NULL before Windows 10 2004. */
static void *open_dxcore(void) {
    static const char *const names[] = {DXCORE_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
    static const GUID id = DXCORE_FACTORY_ID;
    struct {
        DXCORE_FUNCTIONS(BRT_FUNCTION_FIELD)
    } dxcore;
    void *factory = NULL;
    return brt_bind_system_library("dxcore.dll", names, &dxcore) &&
                   !dxcore.DXCoreCreateAdapterFactory(&id, &factory)
               ? factory
               : NULL;
}

static void describe_by_dxcore(void *factory, const LUID *luid) {
    static const GUID id = DXCORE_ADAPTER_ID;
    void *adapter = NULL;
    if (!factory ||
        (*(dxcore_factory_methods **)factory)->GetAdapterByLuid(factory, luid, &id, &adapter)) {
        return;
    }
    const dxcore_adapter_methods *methods = *(dxcore_adapter_methods **)adapter;
    bool is_so;
    if (!methods->GetProperty(adapter, DXCORE_IS_INTEGRATED, sizeof is_so, &is_so)) {
        brt_say_number("integrated", is_so);
    }
    if (!methods->GetProperty(adapter, DXCORE_IS_HARDWARE, sizeof is_so, &is_so) && !is_so) {
        brt_say("software", "1");
    }
}

static void describe_by_dxgi(const DXGI_ADAPTER_DESC1 *about) {
    char name[3 * sizeof about->Description];
    brt_narrow(about->Description, name, sizeof name);
    brt_say("name", "%s", name);
    brt_say_number("vendor", about->VendorId);
    brt_say_number("device", about->DeviceId);
    brt_say_number("dedicated", about->DedicatedVideoMemory);
    brt_say_number("dedicated_system", about->DedicatedSystemMemory);
    brt_say_number("shared", about->SharedSystemMemory);
    if (about->Flags & DXGI_ADAPTER_FLAG_SOFTWARE) {
        brt_say("software", "1");
    }
}

static void read_adapters(const char *arguments) {
    (void)arguments;
    __typeof__(CreateDXGIFactory1) *create;
    IDXGIFactory1 *factory = NULL;
    brt_require_library((const char *[]){"dxgi.dll", NULL},
                        (const char *[]){"CreateDXGIFactory1", NULL}, &create);
    brt_stage("initialise");
    brt_require((uint32_t)create(&dxgi_factory_id, (void **)&factory), "CreateDXGIFactory1");
    void *dxcore = open_dxcore();
    brt_kmt kmt;
    brt_open_kmt(&kmt);

    brt_stage("list");
    IDXGIAdapter1 *adapter;
    for (UINT i = 0;
         i < BRT_MOST_DEVICES && factory->lpVtbl->EnumAdapters1(factory, i, &adapter) == S_OK;
         i++) {
        DXGI_ADAPTER_DESC1 about;
        brt_require((uint32_t)adapter->lpVtbl->GetDesc1(adapter, &about),
                    "IDXGIAdapter1::GetDesc1");
        brt_speak_of_adapter(&about.AdapterLuid);
        describe_by_dxgi(&about);
        describe_by_dxcore(dxcore, &about.AdapterLuid);
        describe_by_kmt(&kmt, &about.AdapterLuid);
    }
}

const brt_source brt_adapters_source = {.name = "adapters", .read = read_adapters};
