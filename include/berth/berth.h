/* What every part of Berth shares: version, status, errors, allocator and log.
 *
 * A call that can fail returns a berth_status and takes a berth_error last. The error may be NULL,
 * and is written only on failure. The libraries never print, exit, abort, install signal handlers
 * or change the environment. Some vendors' runtimes do abort on a GPU's fault, so a GPU's first
 * kernels run in a child process.
 *
 * Any such call may give BERTH_NULL_POINTER or BERTH_OUT_OF_MEMORY. Each call's comment names the
 * statuses that are particular to it.
 *
 * A struct that starts with `size` may grow in a later release, so begin it as
 * `{.size = sizeof x}`. A size that was not set gives BERTH_WRONG_SIZE, and a nonzero field that
 * the library does not know gives BERTH_UNSUPPORTED. Enumerations may grow too. */
#ifndef BERTH_BERTH_H
#define BERTH_BERTH_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(_WIN32) && defined(BERTH_BUILDING)
#define BERTH_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define BERTH_API __attribute__((visibility("default")))
#else
#define BERTH_API
#endif

#define BERTH_VERSION "0.2.0"

/* The version of the library that is running, which may be newer than BERTH_VERSION. */
BERTH_API const char *berth_version(void);

/* Values never change: new ones are added at the end. */
#define BERTH_STATUSES(X)                                                                      \
    X(BERTH_OK)              /* done */                                                        \
    X(BERTH_NULL_POINTER)    /* a required pointer is NULL */                                  \
    X(BERTH_BAD_INDEX)       /* an index is out of range, or on the wrong side */              \
    X(BERTH_NOT_FINITE)      /* a value is NaN or infinite */                                  \
    X(BERTH_WRONG_SIZE)      /* a size is negative, too large, or disagrees with another */    \
    X(BERTH_BAD_OPTION)      /* an option or a variable has a value that means nothing */      \
    X(BERTH_NOT_SYMMETRIC)   /* the two triangles of a symmetric matrix differ */              \
    X(BERTH_BAD_FILE)        /* a file cannot be read, or is not what it should be */          \
    X(BERTH_OUT_OF_ORDER)    /* a call came before the one that it needs */                    \
    X(BERTH_OUT_OF_MEMORY)   /* the host or the device has too little memory */                \
    X(BERTH_FAILED_PIVOT)    /* a pivot is not finite, or is one that the options refuse */    \
    X(BERTH_SINGULAR)        /* the system has no solution that the factor can find */         \
    X(BERTH_INACCURATE)      /* the answer stayed outside the accuracy limit */                \
    X(BERTH_DOES_NOT_FIT)    /* no plan fits the memory budgets */                             \
    X(BERTH_NO_DEVICE)       /* the device asked for is absent or cannot do the job */         \
    X(BERTH_DEVICE_FAILED)   /* a driver call failed */                                        \
    X(BERTH_MISSING_LIBRARY) /* a library that is loaded at run time is absent or too old */   \
    X(BERTH_SYSTEM_ERROR)    /* the operating system refused a write, a process or the like */ \
    X(BERTH_UNSUPPORTED)     /* valid input of a kind that Berth does not handle */            \
    X(BERTH_CANCELLED)       /* the progress callback asked to stop */                         \
    X(BERTH_NOT_CONVERGED)   /* an iteration ended short of its tolerance */

#define BERTH_STATUS_ENUMERATOR(name) name,
typedef enum { BERTH_STATUSES(BERTH_STATUS_ENUMERATOR) } berth_status;
#undef BERTH_STATUS_ENUMERATOR

/* The enumerator's own name, such as "BERTH_BAD_INDEX". */
BERTH_API const char *berth_status_name(berth_status status);

/* What a call writes when it fails. */
typedef struct {
    berth_status status; /* the one that the call returned */
    char message[508];   /* names the entry, column, device or library, and what to do */
} berth_error;

/* Behaves as realloc and free do, and is called from several threads at once. */
typedef struct {
    void *(*reallocate)(void *block, size_t bytes, void *context); /* returns NULL if it fails */
    void (*release)(void *block, void *context);                   /* frees a block */
    void *context;                                                 /* passed to both functions */
} berth_allocator;

/* Replaces the host allocator; NULL restores the default. Call it while no Berth object exists.
 * Drivers, Jansson and zlib keep to their own. */
BERTH_API void berth_set_allocator(const berth_allocator *allocator);

/* The host allocator that is in use. */
BERTH_API berth_allocator berth_get_allocator(void);

typedef enum { BERTH_LOG_WARNING, BERTH_LOG_DETAIL } berth_log_level;

typedef struct {
    void (*write)(berth_log_level level, const char *line, void *context); /* takes one remark */
    void *context;                                                         /* passed to `write` */
} berth_log;

/* Sends the libraries' remarks to `log`; NULL, the default, drops them. Call it while no other
 * thread is inside Berth. */
BERTH_API void berth_set_log(const berth_log *log);

/* The log that is in use. */
BERTH_API berth_log berth_get_log(void);

#ifdef __cplusplus
}
#endif

#endif
