/* The factor's type, which REAL names. The host compiles this text too, for doubles. */
#ifndef BERTH_KERNELS_REAL_H
#define BERTH_KERNELS_REAL_H

#ifndef REAL
#define REAL double
#endif

typedef REAL real;

/* 1 or 0, for the preprocessor too. A size would not do, since a complex float has a double's. */
#define REAL_IS_DOUBLE PRECISION_OF(REAL)
#define PRECISION_OF(type) PRECISION_NAMED(type)
#define PRECISION_NAMED(type) IS_DOUBLE_##type
#define IS_DOUBLE_double 1
#define IS_DOUBLE_float 0

#endif
