#include "gpu/gpu.h"

void *brt_opencl_array(void *memory_object) {
    return memory_object ? (char *)memory_object + 1 : NULL;
}
