#include "same.h"

#include "vendor/ioctls.h"

#include <drm/xe_drm.h>
#include <linux/kfd_ioctl.h>

SAME_VALUE(KFD_ASK_AVAILABLE, AMDKFD_IOC_AVAILABLE_MEMORY);
SAME_FIELD(kfd_available, available, struct kfd_ioctl_get_available_memory_args, available);
SAME_FIELD(kfd_available, gpu_id, struct kfd_ioctl_get_available_memory_args, gpu_id);

SAME_VALUE(XE_ASK, DRM_IOCTL_XE_DEVICE_QUERY);
SAME_VALUE(XE_ASK_REGIONS, DRM_XE_DEVICE_QUERY_MEM_REGIONS);
SAME_VALUE(XE_REGION_IS_VRAM, DRM_XE_MEM_REGION_CLASS_VRAM);
SAME_FIELD(xe_query, query, struct drm_xe_device_query, query);
SAME_FIELD(xe_query, size, struct drm_xe_device_query, size);
SAME_FIELD(xe_query, data, struct drm_xe_device_query, data);
SAME_FIELD(xe_regions, count, struct drm_xe_query_mem_regions, num_mem_regions);
SAME_FIELD(xe_regions, regions[0], struct drm_xe_query_mem_regions, mem_regions[0]);
SAME_FIELD(xe_region, kind, struct drm_xe_mem_region, mem_class);
SAME_FIELD(xe_region, total, struct drm_xe_mem_region, total_size);
SAME_FIELD(xe_region, used, struct drm_xe_mem_region, used);
