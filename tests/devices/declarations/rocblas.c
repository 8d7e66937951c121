#include "same.h"

#include "vendor/hip.h"

#include <rocblas/rocblas.h>

SAME_VALUE(ROCBLAS_UNTRANSPOSED, rocblas_operation_none);
SAME_FUNCTIONS(ROCBLAS_FUNCTIONS)
