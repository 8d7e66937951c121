/* Preloaded, it gives MUMPS_FAULT, "JOB CODE", as that job's result until the factor has been made
 * with more than 100% of spare work space. */
#include <dlfcn.h>
#include <dmumps_c.h>
#include <stdlib.h>

enum { JOB_FACTOR = 2, SPARE_PERCENT = 13 };

void dmumps_c(DMUMPS_STRUC_C *mumps) {
    static int spare;
    __typeof__(dmumps_c) *real;
    *(void **)&real = dlsym(dlopen(REAL_MUMPS, RTLD_NOW), "dmumps_c");
    char *code = getenv("MUMPS_FAULT");
    const int job = mumps->job;
    spare = job == JOB_FACTOR ? mumps->icntl[SPARE_PERCENT] : spare;
    real(mumps);
    if (code && job == strtol(code, &code, 10) && spare <= 100) {
        mumps->infog[0] = (int)strtol(code, NULL, 10);
    }
}
