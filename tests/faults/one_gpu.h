/* A discovery that finds one GPU. Link with --wrap for the three calls in one_gpu.c. */
#ifndef BERTH_TESTS_FAULTS_ONE_GPU_H
#define BERTH_TESTS_FAULTS_ONE_GPU_H

#include <berth/devices.h>

extern berth_device card;
extern int quick_looks;
extern int probes;

#endif
