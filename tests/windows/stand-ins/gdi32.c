/* D3DKMT's part of gdi32.dll. "budget" is the local group's, and "caller_used" is what a
 * query about another process finds. Without that, the other process has not opened the adapter. */
#include "devices/stand-ins/script.h"

#include "vendor/d3dkmt.h"

enum { INVALID_PARAMETER = (int)0xc000000d, FIRST_HANDLE = 0x4000 };

kmt_status D3DKMTEnumAdapters2(kmt_adapters *list) {
    const int count = device_count();
    list->count = (uint32_t)count;
    /* In another order than DXGI's. */
    for (int device = 0; device < count; device++) {
        kmt_adapter *adapter = &list->adapters[count - 1 - device];
        adapter->handle = FIRST_HANDLE + (uint32_t)device;
        copy_luid(device, &adapter->luid);
    }
    return act(WHOLE_API, "D3DKMTEnumAdapters2");
}

kmt_status D3DKMTQueryAdapterInfo(kmt_question *question) {
    const int device = (int)question->handle - FIRST_HANDLE;
    const pci_address at = address_of(device);
    if (question->kind == KMT_ADDRESS && question->bytes == sizeof(kmt_address) && at.is_known) {
        *(kmt_address *)question->answer = (kmt_address){at.bus, at.slot, 0};
    } else if (question->kind == KMT_TYPE && question->bytes == sizeof(uint32_t)) {
        *(uint32_t *)question->answer =
            text_of(device, "remote", NULL) ? KMT_IS_INDIRECT_DISPLAY : 0;
    } else {
        return INVALID_PARAMETER;
    }
    return 0;
}

kmt_status D3DKMTQueryVideoMemoryInfo(kmt_budget *answer) {
    const int device = (int)answer->handle - FIRST_HANDLE;
    const bool is_local = answer->segment_group == KMT_LOCAL;
    if (!text_of(device, "budget", NULL) ||
        (answer->process && !text_of(device, "caller_used", NULL))) {
        return INVALID_PARAMETER;
    }
    answer->budget = (uint64_t)number_of(device, is_local ? "budget" : "non_local_budget", 0);
    answer->usage = is_local && answer->process ? (uint64_t)number_of(device, "caller_used", 0) : 0;
    return 0;
}

kmt_status D3DKMTCloseAdapter(const kmt_closing *adapter) {
    return act((int)adapter->handle - FIRST_HANDLE, "D3DKMTCloseAdapter");
}
