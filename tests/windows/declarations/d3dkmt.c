#include "devices/declarations/same.h"

#include "vendor/d3dkmt.h"

#ifdef _WIN32
#include <windows.h>

#include <winternl.h>
#else
#define static_assert(condition) _Static_assert(condition, "")
#include <wsl/winadapter.h>
#endif

#include <d3dkmthk.h>

SAME_SIZE(kmt_status, NTSTATUS);
SAME_SIZE(kmt_luid, LUID);
SAME_FIELD(kmt_luid, high, LUID, HighPart);
SAME_SIZE(kmt_adapter, D3DKMT_ADAPTERINFO);
SAME_FIELD(kmt_adapter, handle, D3DKMT_ADAPTERINFO, hAdapter);
SAME_FIELD(kmt_adapter, luid, D3DKMT_ADAPTERINFO, AdapterLuid);
SAME_SIZE(kmt_adapters, D3DKMT_ENUMADAPTERS2);
SAME_FIELD(kmt_adapters, count, D3DKMT_ENUMADAPTERS2, NumAdapters);
SAME_FIELD(kmt_adapters, adapters, D3DKMT_ENUMADAPTERS2, pAdapters);
SAME_SIZE(kmt_closing, D3DKMT_CLOSEADAPTER);

SAME_VALUE(KMT_ADDRESS, KMTQAITYPE_ADAPTERADDRESS);
SAME_VALUE(KMT_TYPE, KMTQAITYPE_ADAPTERTYPE);
SAME_SIZE(kmt_question, D3DKMT_QUERYADAPTERINFO);
SAME_FIELD(kmt_question, handle, D3DKMT_QUERYADAPTERINFO, hAdapter);
SAME_FIELD(kmt_question, kind, D3DKMT_QUERYADAPTERINFO, Type);
SAME_FIELD(kmt_question, answer, D3DKMT_QUERYADAPTERINFO, pPrivateDriverData);
SAME_FIELD(kmt_question, bytes, D3DKMT_QUERYADAPTERINFO, PrivateDriverDataSize);

SAME_VALUE(KMT_LOCAL, D3DKMT_MEMORY_SEGMENT_GROUP_LOCAL);
SAME_VALUE(KMT_NON_LOCAL, D3DKMT_MEMORY_SEGMENT_GROUP_NON_LOCAL);
SAME_SIZE(kmt_budget, D3DKMT_QUERYVIDEOMEMORYINFO);
SAME_FIELD(kmt_budget, process, D3DKMT_QUERYVIDEOMEMORYINFO, hProcess);
SAME_FIELD(kmt_budget, handle, D3DKMT_QUERYVIDEOMEMORYINFO, hAdapter);
SAME_FIELD(kmt_budget, segment_group, D3DKMT_QUERYVIDEOMEMORYINFO, MemorySegmentGroup);
SAME_FIELD(kmt_budget, budget, D3DKMT_QUERYVIDEOMEMORYINFO, Budget);
SAME_FIELD(kmt_budget, usage, D3DKMT_QUERYVIDEOMEMORYINFO, CurrentUsage);
SAME_FIELD(kmt_budget, node, D3DKMT_QUERYVIDEOMEMORYINFO, PhysicalAdapterIndex);

KMT_FUNCTIONS(SAME_WIDTHS)

/* Only Microsoft's header has these. */
#ifdef DXGKDDI_INTERFACE_VERSION_WDDM2_6
SAME_SIZE(kmt_address, D3DKMT_ADAPTERADDRESS);
SAME_FIELD(kmt_address, bus, D3DKMT_ADAPTERADDRESS, BusNumber);
SAME_FIELD(kmt_address, slot, D3DKMT_ADAPTERADDRESS, DeviceNumber);
SAME_FIELD(kmt_address, function, D3DKMT_ADAPTERADDRESS, FunctionNumber);
SAME_SIZE(uint32_t, D3DKMT_ADAPTERTYPE);

/* No constant expression can read a bit field, but the optimiser drops this call if they agree. */
void bits_differ(void) __attribute__((error("the bits of D3DKMT_ADAPTERTYPE")));

void compare_bits(void) {
    if ((D3DKMT_ADAPTERTYPE){.SoftwareDevice = 1}.Value != KMT_IS_SOFTWARE ||
        (D3DKMT_ADAPTERTYPE){.HybridIntegrated = 1}.Value != KMT_IS_HYBRID_INTEGRATED ||
        (D3DKMT_ADAPTERTYPE){.IndirectDisplayDevice = 1}.Value != KMT_IS_INDIRECT_DISPLAY) {
        bits_differ();
    }
}
#endif
