/* The limits that every direct solve is held to. */
#ifndef BERTH_SPARSE_ACCURACY_H
#define BERTH_SPARSE_ACCURACY_H

#define BRT_TARGET_ERROR 1e-14
#define BRT_LARGEST_ERROR 1e-10

/* A little under the target, so that a check which sums in another order agrees. */
#define BRT_AIMED_ERROR (0.8 * BRT_TARGET_ERROR)

/* A huge x hides a singular matrix from the backward error, but not from the residual. */
#define BRT_SINGULAR_RESIDUAL 1e-6

/* A step that leaves more of the residual than this has stopped making it fall. */
#define BRT_SLOWEST_FALL 0.9

#endif
