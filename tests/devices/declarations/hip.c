#include "same.h"

#include "vendor/hip_solver.h"

#include <hip/hip_runtime_api.h>

SAME_VALUE(HIP_OK, hipSuccess);
SAME_VALUE(HIP_NO_MEMORY, hipErrorOutOfMemory);
SAME_VALUE(HIP_NO_DEVICE, hipErrorNoDevice);
SAME_VALUE(HIP_BAD_DEVICE, hipErrorInvalidDevice);
SAME_VALUE(HIP_NOT_READY, hipErrorNotReady);
SAME_VALUE(HIP_HOST_NON_COHERENT, hipHostMallocNonCoherent);
SAME_VALUE(HIP_EITHER_WAY, hipMemcpyDefault);
SAME_VALUE(HIP_TO_DEVICE, hipMemcpyHostToDevice);
SAME_VALUE(HIP_TO_HOST, hipMemcpyDeviceToHost);
SAME_VALUE(HIP_CONCURRENT_ACCESS, hipDeviceAttributeConcurrentManagedAccess);
SAME_VALUE(HIP_DIRECT_HOST_ACCESS, hipDeviceAttributeDirectManagedMemAccessFromHost);
SAME_VALUE(HIP_HOST_ATOMICS, hipDeviceAttributeHostNativeAtomicSupported);
SAME_VALUE(HIP_INTEGRATED, hipDeviceAttributeIntegrated);
SAME_VALUE(HIP_MANAGED_MEMORY, hipDeviceAttributeManagedMemory);
SAME_VALUE(HIP_PAGEABLE_ACCESS, hipDeviceAttributePageableMemoryAccess);
SAME_VALUE(HIP_HOST_PAGE_TABLES, hipDeviceAttributePageableMemoryAccessUsesHostPageTables);
SAME_VALUE(HIP_MULTIPROCESSORS, hipDeviceAttributeMultiprocessorCount);
SAME_VALUE(HIP_PCI_BUS, hipDeviceAttributePciBusId);
SAME_VALUE(HIP_PCI_SLOT, hipDeviceAttributePciDeviceId);
SAME_VALUE(HIP_PCI_DOMAIN, hipDeviceAttributePciDomainID);

_Static_assert(sizeof(hipDeviceProp_t) <= HIP_PROPERTIES_ROOM, "HIP_PROPERTIES_ROOM");
SAME_SIZE(hip_pointer_facts, hipPointerAttribute_t);
SAME_FIELD(hip_pointer_facts, device, hipPointerAttribute_t, device);
SAME_FIELD(hip_pointer_facts, on_device, hipPointerAttribute_t, devicePointer);
SAME_FIELD(hip_pointer_facts, is_managed, hipPointerAttribute_t, isManaged);
SAME_VALUE(HIP_EVENT_WITHOUT_TIMING, hipEventDisableTiming);
SAME_SIZE(hip_kernel_node, hipKernelNodeParams);
SAME_FIELD(hip_kernel_node, block, hipKernelNodeParams, blockDim);
SAME_FIELD(hip_kernel_node, extra, hipKernelNodeParams, extra);
SAME_FIELD(hip_kernel_node, function, hipKernelNodeParams, func);
SAME_FIELD(hip_kernel_node, grid, hipKernelNodeParams, gridDim);
SAME_FIELD(hip_kernel_node, parameters, hipKernelNodeParams, kernelParams);
SAME_FIELD(hip_kernel_node, shared_bytes, hipKernelNodeParams, sharedMemBytes);

#if HIP_VERSION_MAJOR >= 6
SAME_FIELD(hip_pointer_facts, memory_type, hipPointerAttribute_t, type);
SAME_VALUE(HIP_6_MEMORY_ON_DEVICE, hipMemoryTypeDevice);
SAME_VALUE(HIP_R0600_TARGET_AT, offsetof(hipDeviceProp_t, gcnArchName));
SAME_VALUE(HIP_R0600_LUID_AT, offsetof(hipDeviceProp_t, luid));
SAME_WIDTHS(hip_result, hipGetDevicePropertiesR0600, (void *, int))
#else
SAME_FIELD(hip_pointer_facts, memory_type, hipPointerAttribute_t, memoryType);
SAME_VALUE(HIP_5_MEMORY_ON_DEVICE, hipMemoryTypeDevice);
SAME_VALUE(HIP_OLD_TARGET_AT, offsetof(hipDeviceProp_t, gcnArchName));
SAME_WIDTHS(hip_result, hipGetDeviceProperties, (void *, int))
#endif

#if HIP_VERSION_MAJOR < 7
#include <hip/hiprtc.h>

SAME_FUNCTIONS(HIPRTC_FUNCTIONS)
SAME_FUNCTIONS(HIPRTC_LOG_FUNCTIONS)
#endif

#define hip_pointer_facts hipPointerAttribute_t
SAME_FUNCTIONS(HIP_FUNCTIONS)
SAME_FUNCTIONS(HIP_SOLVER_FUNCTIONS)
#define hip_kernel_node hipKernelNodeParams
SAME_FUNCTIONS(HIP_GRAPH_FUNCTIONS)
