/* What the system calls the libraries, programs and settings that Berth looks for. */
#ifndef BERTH_OS_NAMES_H
#define BERTH_OS_NAMES_H

#ifdef _WIN32
#define CUDA_SONAME "nvcuda.dll"
#define NVML_SONAME "nvml.dll"
#define NVML_PREFERRED_FILE "C:/Program Files/NVIDIA Corporation/NVSMI/" NVML_SONAME
#define LEVEL_ZERO_SONAME "ze_loader.dll"
#define OPENCL_SONAME "OpenCL.dll"
#define VULKAN_SONAME "vulkan-1.dll"
#define HIPRTC_NAME "hiprtc%02d*.dll"
#define ROCBLAS_NAME "rocblas.dll"
#define CURL_SONAMES "$ORIGIN/libcurl.dll"
#define LAPACK_SONAMES "$ORIGIN/libopenblas.dll", "$ORIGIN/openblas.dll"
#define BRT_LIBRARY_FOLDERS "bin"
#define BRT_PROBE_NAME "berth-probe.exe"
#define BRT_HOME_VARIABLE "USERPROFILE"
#define BRT_SLASHES "/\\"
#define BRT_USUAL_SHELL "powershell"
#else
#define CUDA_SONAME "libcuda.so.1"
#define NVML_SONAME "libnvidia-ml.so.1"
#define NVML_PREFERRED_FILE "/usr/lib/wsl/lib/" NVML_SONAME
#define LEVEL_ZERO_SONAME "libze_loader.so.1"
#define OPENCL_SONAME "libOpenCL.so.1"
#define VULKAN_SONAME "libvulkan.so.1"
#define HIPRTC_NAME "libhiprtc.so.%d"
#define ROCBLAS_NAME "librocblas.so"
#define CURL_SONAMES "libcurl.so.4", "libcurl-gnutls.so.4"
#define LAPACK_SONAMES "libopenblas.so.0", "liblapack.so.3"
#define BRT_LIBRARY_FOLDERS "lib*"
#define BRT_PROBE_NAME "berth-probe"
#define BRT_HOME_VARIABLE "HOME"
#define BRT_SLASHES "/"
#define BRT_USUAL_SHELL "sh"
#endif

#endif
