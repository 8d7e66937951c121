/* dxgi.dll. Like the other three here, it plays the devices of the API "wddm". */
#include "devices/stand-ins/script.h"

#include <windows.h>

#include <initguid.h>

#include <dxgi.h>

static IDXGIAdapter1 adapters[64];

static HRESULT describe(IDXGIAdapter1 *self, DXGI_ADAPTER_DESC1 *about) {
    const int device = (int)(self - adapters);
    *about = (DXGI_ADAPTER_DESC1){
        .VendorId = (UINT)number_of(device, "vendor", 0),
        .DeviceId = (UINT)number_of(device, "device", 0),
        .DedicatedVideoMemory = (SIZE_T)number_of(device, "dedicated", 0),
        .SharedSystemMemory = (SIZE_T)number_of(device, "shared", 0),
        .Flags = text_of(device, "software", NULL) ? DXGI_ADAPTER_FLAG_SOFTWARE : 0};
    MultiByteToWideChar(CP_UTF8, 0, text_of(device, "name", "Stand-in"), -1, about->Description,
                        ARRAYSIZE(about->Description));
    copy_luid(device, &about->AdapterLuid);
    return act(device, "GetDesc1");
}

static HRESULT list(IDXGIFactory1 *self, UINT index, IDXGIAdapter1 **adapter) {
    static IDXGIAdapter1Vtbl methods = {.GetDesc1 = describe};
    (void)self;
    if (index >= (UINT)device_count()) {
        return DXGI_ERROR_NOT_FOUND;
    }
    adapters[index].lpVtbl = &methods;
    *adapter = &adapters[index];
    return S_OK;
}

HRESULT WINAPI CreateDXGIFactory1(REFIID id, void **made) {
    static IDXGIFactory1Vtbl methods = {.EnumAdapters1 = list};
    static IDXGIFactory1 factory = {&methods};
    *made = &factory;
    return IsEqualGUID(id, &IID_IDXGIFactory1) ? act(WHOLE_API, "CreateDXGIFactory1")
                                               : E_NOINTERFACE;
}
