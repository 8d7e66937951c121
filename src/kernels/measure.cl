/* Two loads that show a device's arithmetic and its memory's speed. */

KERNEL(THREADS, 1) brt_measure_multiply(GLOBAL double *results, measure_step step) {
    double chains[MEASURED_CHAINS];
    UNROLLED for (int i = 0; i < MEASURED_CHAINS; i++) {
        chains[i] = THREAD + i;
    }
    for (int64 round = 0; round < step.count; round++) {
        UNROLLED for (int i = 0; i < MEASURED_CHAINS; i++) {
            chains[i] = chains[i] * step.factor + 1;
        }
    }
    double sum = 0;
    UNROLLED for (int i = 0; i < MEASURED_CHAINS; i++) {
        sum += chains[i];
    }
    results[ITEM] = sum;
}

/* Copies the array's first half to its second. */
KERNEL(THREADS, 1) brt_measure_copy(GLOBAL double *array, measure_step step) {
    UNROLLED for (int i = 0; i < MEASURED_CHAINS; i++) {
        const int64 at = ((int64)GROUP * MEASURED_CHAINS + i) * THREADS + THREAD;
        array[step.count + at] = array[at];
    }
}
