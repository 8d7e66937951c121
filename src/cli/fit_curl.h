/* What Berth uses of libcurl's interface, which has been stable since its soname became 4. */
#ifndef BERTH_CLI_FIT_CURL_H
#define BERTH_CLI_FIT_CURL_H

#include "os/library.h"

typedef struct curl_easy CURL;

enum {
    CURLOPT_LOW_SPEED_LIMIT = 19,
    CURLOPT_LOW_SPEED_TIME = 20,
    CURLOPT_TIMEOUT = 13,
    CURLOPT_CONNECTTIMEOUT = 78,
    CURLOPT_NOSIGNAL = 99,
    CURLOPT_HTTPAUTH = 107,
    CURLOPT_SUPPRESS_CONNECT_HEADERS = 265,
    CURLOPT_WRITEDATA = 10001,
    CURLOPT_URL = 10002,
    CURLOPT_RANGE = 10007,
    CURLOPT_ERRORBUFFER = 10010,
    CURLOPT_USERAGENT = 10018,
    CURLOPT_HEADERDATA = 10029,
    CURLOPT_XOAUTH2_BEARER = 10220,
    CURLOPT_WRITEFUNCTION = 20011,
    CURLOPT_HEADERFUNCTION = 20079,
    CURLINFO_REDIRECT_URL = 0x100000 + 31,
    CURLAUTH_BASIC = 1 << 0,
    CURLAUTH_BEARER = 1 << 6,
    CURLE_OPERATION_TIMEDOUT = 28,
    CURL_ERROR_SIZE = 256,
};

#define CURL_FUNCTIONS(X)                         \
    X(CURL *, curl_easy_init, (void))             \
    X(int, curl_easy_setopt, (CURL *, int, ...))  \
    X(int, curl_easy_perform, (CURL *))           \
    X(int, curl_easy_getinfo, (CURL *, int, ...)) \
    X(const char *, curl_easy_strerror, (int))    \
    X(void, curl_easy_cleanup, (CURL *))

typedef struct {
    CURL_FUNCTIONS(BRT_FUNCTION_FIELD)
} curl_api;

#endif
