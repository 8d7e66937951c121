/* What the system calls the libraries and programs that Berth looks for. */
#ifndef BERTH_OS_NAMES_H
#define BERTH_OS_NAMES_H

#define CUDA_SONAME "libcuda.so.1"
#define NVML_SONAME "libnvidia-ml.so.1"
#define NVML_PREFERRED_FILE "/usr/lib/wsl/lib/" NVML_SONAME
#define LEVEL_ZERO_SONAME "libze_loader.so.1"
#define OPENCL_SONAME "libOpenCL.so.1"
#define VULKAN_SONAME "libvulkan.so.1"
#define ROCBLAS_NAME "librocblas.so"
#define CURL_SONAMES "libcurl.so.4", "libcurl-gnutls.so.4"
#define BRT_PROBE_NAME "berth-probe"

#endif
