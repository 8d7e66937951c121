/* The POSIX calls that Windows lacks, or has only for its old code pages. The build puts this
 * before every source, so that the rest of Berth reads the same on both systems.
 *
 * Text is UTF-8, files are binary and are not inherited, and a path that comes back has forward
 * slashes. */
#ifndef BERTH_OS_WINDOWS_POSIX_H
#define BERTH_OS_WINDOWS_POSIX_H

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#undef PATH_MAX
#define PATH_MAX 4096
#define O_CLOEXEC 0
#define O_NONBLOCK 0
#define F_DUPFD_CLOEXEC 0
#define ACCESSPERMS 0777

struct brt_stat {
    uint64_t st_dev;
    uint64_t st_ino;
    unsigned st_mode;
    int64_t st_size;
    int64_t st_mtime;
};

int brt_open(const char *path, int flags, ...);
FILE *brt_fopen(const char *path, const char *mode);
int brt_stat(const char *path, struct brt_stat *status);
int brt_fstat(int descriptor, struct brt_stat *status);
int brt_access(const char *path, int mode);
int brt_mkdir(const char *path, int mode);
int brt_unlink(const char *path);
char *brt_realpath(const char *path, char resolved[PATH_MAX]);
int brt_fcntl(int descriptor, int command, int least); /* only F_DUPFD_CLOEXEC */
int brt_isatty(int descriptor);
ssize_t brt_pread(int descriptor, void *bytes, size_t count, int64_t offset);
ssize_t brt_pwrite(int descriptor, const void *bytes, size_t count, int64_t offset);

/* These two give a console UTF-16, whatever its code page. */
int brt_fputs(const char *text, FILE *stream);
int brt_fprintf(FILE *stream, const char *format, ...)
    __attribute__((format(__MINGW_PRINTF_FORMAT, 2, 3)));
int brt_dprintf(int descriptor, const char *format, ...)
    __attribute__((format(__MINGW_PRINTF_FORMAT, 2, 3)));

/* These read and set the process's own environment, whichever C runtime the host has. The names in
 * the list are in upper case. */
char **brt_environ(void);
char *brt_getenv(const char *name);
int brt_setenv(const char *name, const char *value, int overwrites);
int brt_unsetenv(const char *name);
int brt_putenv(char *setting);

int brt_clock_gettime(int clock, struct timespec *now); /* always the monotonic one */
int brt_nanosleep(const struct timespec *span, struct timespec *left);
int brt_timespec_get(struct timespec *now, int base);

char *brt_stpcpy(char *to, const char *from);
char *brt_strsep(char **rest, const char *separators);
char *brt_strchrnul(const char *text, int character);
char *brt_strcasestr(const char *text, const char *part);
void *brt_memrchr(const void *bytes, int byte, size_t count);

#undef stat
#undef fstat
#undef environ
#define open brt_open
#define fopen brt_fopen
#define stat brt_stat
#define fstat brt_fstat
#define access brt_access
#define mkdir brt_mkdir
#define unlink brt_unlink
#define realpath brt_realpath
#define fcntl brt_fcntl
#define isatty brt_isatty
#define pread brt_pread
#define pwrite brt_pwrite
#define printf(...) brt_fprintf(stdout, __VA_ARGS__)
#define fputs brt_fputs
#define puts(text) brt_fprintf(stdout, "%s\n", text)
#define fprintf brt_fprintf
#define dprintf brt_dprintf
#define environ brt_environ()
#define getenv brt_getenv
#define secure_getenv brt_getenv
#define setenv brt_setenv
#define unsetenv brt_unsetenv
#define putenv brt_putenv
#define clock_gettime brt_clock_gettime
#define nanosleep brt_nanosleep
#define timespec_get brt_timespec_get
#define stpcpy brt_stpcpy
#define strsep brt_strsep
#define strchrnul brt_strchrnul
#define strcasestr brt_strcasestr
#define memrchr brt_memrchr
#ifndef TIME_UTC
#define TIME_UTC 1
#endif

#endif
