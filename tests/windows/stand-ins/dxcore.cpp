// dxcore.dll, as classes of Microsoft's own header. So a call through src/vendor/dxcore.h arrives
// only if its ids, its numbers and its places in the tables are right.
#include <windows.h>

#include <initguid.h>
#include <unknwn.h>

#include <dxcore_interface.h>

extern "C" {
#include "devices/stand-ins/script.h"
}

#define UNUSED(result, method) \
    result method override {   \
        __builtin_trap();      \
    }

template <class Interface> struct unknown : Interface {
    UNUSED(HRESULT, QueryInterface(REFIID, void **))
    UNUSED(ULONG, AddRef())
    UNUSED(ULONG, Release())
};

struct adapter : unknown<IDXCoreAdapter> {
    int device;

    HRESULT GetProperty(DXCoreAdapterProperty property, size_t bytes, void *value) override {
        const char *name = property == DXCoreAdapterProperty::IsIntegrated ? "integrated"
                           : property == DXCoreAdapterProperty::IsHardware ? "hardware"
                                                                           : nullptr;
        if (!name || bytes != sizeof(bool)) {
            return E_INVALIDARG;
        }
        *static_cast<bool *>(value) = number_of(device, name, *name == 'h');
        return S_OK;
    }
    UNUSED(bool, IsValid())
    UNUSED(bool, IsAttributeSupported(REFGUID))
    UNUSED(bool, IsPropertySupported(DXCoreAdapterProperty))
    UNUSED(HRESULT, GetPropertySize(DXCoreAdapterProperty, size_t *))
    UNUSED(bool, IsQueryStateSupported(DXCoreAdapterState))
    UNUSED(HRESULT, QueryState(DXCoreAdapterState, size_t, const void *, size_t, void *))
    UNUSED(bool, IsSetStateSupported(DXCoreAdapterState))
    UNUSED(HRESULT, SetState(DXCoreAdapterState, size_t, const void *, size_t, const void *))
    UNUSED(HRESULT, GetFactory(REFIID, void **))
};

static adapter adapters[64];

static struct : unknown<IDXCoreAdapterFactory>{
                    HRESULT GetAdapterByLuid(const LUID &luid, REFIID id, void **found) override{
                        for (int device = 0; id == IID_IDXCoreAdapter && device < device_count();
                             device++){LUID own;
if (copy_luid(device, &own) && !memcmp(&own, &luid, sizeof own)) {
    adapters[device].device = device;
    *found = &adapters[device];
    return S_OK;
}
}
return E_INVALIDARG;
}
UNUSED(HRESULT, CreateAdapterList(uint32_t, const GUID *, REFIID, void **))
UNUSED(bool, IsNotificationTypeSupported(DXCoreNotificationType))
UNUSED(HRESULT, RegisterEventNotification(IUnknown *, DXCoreNotificationType,
                                          PFN_DXCORE_NOTIFICATION_CALLBACK, void *, uint32_t *))
UNUSED(HRESULT, UnregisterEventNotification(uint32_t))
}
factory;

extern "C" HRESULT DXCoreCreateAdapterFactory(REFIID id, void **made) {
    *made = &factory;
    return id == IID_IDXCoreAdapterFactory ? act(WHOLE_API, "DXCoreCreateAdapterFactory")
                                           : E_NOINTERFACE;
}

extern "C" void __cxa_pure_virtual() {
    __builtin_trap();
}
