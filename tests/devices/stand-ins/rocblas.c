/* librocblas. Its devices are those of its HIP. */
#include "script.h"

#include <hip/hip_runtime_api.h>
#include <rocblas/rocblas.h>

void rocblas_initialize(void) {
    hipGetDevice(&current_device);
    act(current_device, "rocblas_initialize");
}

rocblas_status rocblas_sgemm(rocblas_handle handle, rocblas_operation transpose_a,
                             rocblas_operation transpose_b, int m, int n, int k, const float *alpha,
                             const float *a, int a_stride, const float *b, int b_stride,
                             const float *beta, float *c, int c_stride) {
    (void)handle;
    if (transpose_a != rocblas_operation_none || transpose_b != rocblas_operation_none) {
        return rocblas_status_not_implemented;
    }
    for (int column = 0; column < n; column++) {
        for (int row = 0; row < m; row++) {
            float sum = 0;
            for (int i = 0; i < k; i++) {
                sum += a[row + i * a_stride] * b[i + column * b_stride];
            }
            c[row + column * c_stride] = *alpha * sum + *beta * c[row + column * c_stride];
        }
    }
    c[0] += (float)number_of(current_device, "miscomputes", 0);
    return act(current_device, "rocblas_sgemm");
}

ONLY_ACTS(rocblas_create_handle)
