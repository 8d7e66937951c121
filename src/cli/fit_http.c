#include "cli/fit_http.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/words.h"
#include "cli/fit_curl.h"
#include "os/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The largest vocabularies make a header of 16 MiB. */
enum { MOST_HEADER_MIB = 32, MOST_PAGE_MIB = 8, FIRST_RANGE_KIB = 256, MOST_RANGE_MIB = 2 };
enum { MOST_REDIRECTS = 8, STALL_SECONDS = 10, STALL_BYTES = 1024, REQUEST_SECONDS = 300 };
enum {
    HTTP_OK = 200,
    HTTP_PARTIAL = 206,
    HTTP_UNAUTHORISED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_BAD_RANGE = 416
};

static struct {
    curl_api api;
    CURL *handle; /* one for all requests, which keeps its connections */
    char failure[CURL_ERROR_SIZE];
    const char *endpoint;
    const char *token;
} web;

typedef struct {
    brt_list *body;
    int64_t most_bytes; /* in the body, which ends the transfer if there is more */
    bool is_too_long;
    long status;
    int64_t first; /* these two are from Content-Range, or -1 */
    int64_t total;
    char next_page[HTTP_URL_BYTES];
} response;

void http_trust(const char *endpoint, const char *token) {
    web.endpoint = endpoint;
    web.token = token && *token ? token : NULL;
}

static size_t origin_length(const char *url) {
    size_t scheme = strcspn(url, ":") + strlen("://");
    return scheme + strcspn(url + scheme, "/?#");
}

static bool is_trusted(const char *url) {
    return web.token && brt_is_url(web.endpoint) &&
           origin_length(url) == origin_length(web.endpoint) &&
           !strncasecmp(url, web.endpoint, origin_length(url));
}

static bool is_success(const response *r) {
    return r->status == HTTP_OK || r->status == HTTP_PARTIAL;
}

static size_t take_header(const char *bytes, size_t one, size_t count, void *context) {
    response *r = context;
    char line[HTTP_URL_BYTES];
    snprintf(line, sizeof line, "%.*s", (int)(one * count), bytes);
    const char *value = line + strcspn(line, " :");
    value += strspn(value, " :");
    const char *relation = strstr(line, "rel=\"next\"");
    if (brt_after(line, "HTTP/")) {
        r->status = strtol(value, NULL, 10);
    } else if (!strncasecmp(line, "content-range:", 14) && brt_after(value, "bytes ") &&
               strchr(value, '/')) {
        r->first = strtoll(brt_after(value, "bytes "), NULL, 10);
        r->total = strtoll(strchr(value, '/') + 1, NULL, 10);
    } else if (!strncasecmp(line, "link:", 5) && relation) {
        const char *start = memrchr(line, '<', (size_t)(relation - line));
        start = start ? start + 1 : "";
        snprintf(r->next_page, sizeof r->next_page, "%.*s", (int)strcspn(start, ">"), start);
    }
    return one * count;
}

/* The body of a redirection or an error is counted, but not kept. */
static size_t take_body(const char *bytes, size_t one, size_t count, void *context) {
    response *r = context;
    r->most_bytes -= (int64_t)(one * count);
    r->is_too_long = r->most_bytes < 0;
    char *place =
        is_success(r) && !r->is_too_long ? BRT_EXTEND(r->body, char, (int64_t)(one * count)) : NULL;
    if (place) {
        memcpy(place, bytes, one * count);
    }
    return r->is_too_long || r->body->lacked_memory ? 0 : one * count;
}

/* Linking libcurl would add more to every command's start than a whole plan takes. */
static berth_status start(berth_error *error) {
    static const char *const sonames[] = {CURL_SONAMES, NULL};
    static const char *const names[] = {CURL_FUNCTIONS(BRT_FUNCTION_NAME) NULL};
    void *library;
    berth_error cause;
    if (brt_library_open(sonames, &library, &cause) ||
        brt_library_bind(library, names, &web.api, &cause)) {
        return brt_fail(error, BERTH_MISSING_LIBRARY,
                        "reading a model from the web needs libcurl: %s", cause.message);
    }
    web.handle = web.api.curl_easy_init();
    if (!web.handle) {
        return brt_no_memory(error, "libcurl");
    }
    int (*set)(CURL *, int, ...) = web.api.curl_easy_setopt;
    set(web.handle, CURLOPT_USERAGENT, "berth/" BERTH_VERSION);
    set(web.handle, CURLOPT_ERRORBUFFER, web.failure);
    set(web.handle, CURLOPT_NOSIGNAL, 1L);
    set(web.handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(web.handle, CURLOPT_CONNECTTIMEOUT, (long)STALL_SECONDS);
    set(web.handle, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    set(web.handle, CURLOPT_LOW_SPEED_LIMIT, (long)STALL_BYTES);
    set(web.handle, CURLOPT_TIMEOUT, (long)REQUEST_SECONDS);
    set(web.handle, CURLOPT_HEADERFUNCTION, take_header);
    set(web.handle, CURLOPT_WRITEFUNCTION, take_body);
    return BERTH_OK;
}

static int perform(const char *url, const char *range, response *r) {
    int (*set)(CURL *, int, ...) = web.api.curl_easy_setopt;
    set(web.handle, CURLOPT_URL, url);
    set(web.handle, CURLOPT_RANGE, range);
    set(web.handle, CURLOPT_HTTPAUTH, (long)(is_trusted(url) ? CURLAUTH_BEARER : CURLAUTH_BASIC));
    set(web.handle, CURLOPT_XOAUTH2_BEARER, is_trusted(url) ? web.token : NULL);
    set(web.handle, CURLOPT_HEADERDATA, r);
    set(web.handle, CURLOPT_WRITEDATA, r);
    *web.failure = '\0';
    return web.api.curl_easy_perform(web.handle);
}

static berth_status judge(const char *name, int code, const response *r, berth_error *error) {
    if (r->status == HTTP_UNAUTHORISED || r->status == HTTP_FORBIDDEN) {
        return brt_fail(
            error, BERTH_BAD_FILE,
            "%s: the server refuses access (HTTP %ld); check the name, and %s", name, r->status,
            web.token ? "that the token may read it" : "set HF_TOKEN if it is private or gated");
    }
    if (r->status == HTTP_NOT_FOUND || r->status == HTTP_BAD_RANGE) {
        return brt_fail(error, BERTH_BAD_FILE, "%s: %s (HTTP %ld)", name,
                        r->status == HTTP_NOT_FOUND ? "the server has no such thing"
                                                    : "the file is empty or has changed",
                        r->status);
    }
    if (r->body->lacked_memory) {
        return brt_no_memory(error, "the download");
    }
    if (code && !r->is_too_long) {
        return brt_fail(error, BERTH_SYSTEM_ERROR, "%s: %s: %s", name,
                        code == CURLE_OPERATION_TIMEDOUT ? "the server has stalled"
                                                         : "the request failed",
                        *web.failure ? web.failure : web.api.curl_easy_strerror(code));
    }
    return is_success(r) ? BERTH_OK
                         : brt_fail(error, BERTH_SYSTEM_ERROR, "%s: the server answers HTTP %ld",
                                    name, r->status);
}

/* Follows redirections itself, so that each hop is judged for the token. `url` ends as the last. */
static berth_status fetch(const char *name, char url[HTTP_URL_BYTES], const char *range,
                          response *r, berth_error *error) {
    berth_status status = web.handle ? BERTH_OK : start(error);
    int64_t most_bytes = r->most_bytes;
    for (int hops = 0; !status; hops++) {
        if (hops > MOST_REDIRECTS || !brt_is_url(url)) {
            return brt_fail(error, BERTH_SYSTEM_ERROR, "%s: the server redirects %s", name,
                            brt_is_url(url) ? "without end"
                                            : "to something that is not on the web");
        }
        *r = (response){.body = r->body, .most_bytes = most_bytes, .first = -1, .total = -1};
        int code = perform(url, range, r);
        const char *next = NULL;
        web.api.curl_easy_getinfo(web.handle, CURLINFO_REDIRECT_URL, &next);
        if (code || !next || is_success(r)) {
            return judge(name, code, r, error);
        }
        snprintf(url, HTTP_URL_BYTES, "%s", next);
    }
    return status;
}

berth_status http_get_page(const char *name, char url[HTTP_URL_BYTES], brt_list *body,
                           berth_error *error) {
    response r = {.body = body, .most_bytes = MOST_PAGE_MIB * BRT_MIB};
    berth_status status = fetch(name, url, NULL, &r, error);
    snprintf(url, HTTP_URL_BYTES, "%s", r.next_page);
    return status || !r.is_too_long
               ? status
               : brt_fail(error, BERTH_BAD_FILE,
                          "%s: the server's answer is past the limit of %d MiB", name,
                          MOST_PAGE_MIB);
}

typedef struct {
    char url[HTTP_URL_BYTES];
    brt_list start; /* of the file */
} download;

static berth_status fetch_more(brt_source *source, int64_t bytes, berth_error *error) {
    download *d = source->context;
    int64_t first = d->start.count;
    char range[48];
    snprintf(range, sizeof range, "%" PRId64 "-%" PRId64, first, first + bytes - 1);
    response r = {.body = &d->start, .most_bytes = brt_max(bytes, FIRST_RANGE_KIB * BRT_KIB)};
    berth_status status = fetch(source->name, d->url, range, &r, error);
    if (status) {
        return status;
    }
    if (r.status == HTTP_OK && first == 0 && !r.is_too_long) { /* all of a small file */
        source->size = d->start.count;
        return BERTH_OK;
    }
    if (r.status == HTTP_OK || r.is_too_long || r.first != first || d->start.count == first) {
        return brt_fail(error, BERTH_SYSTEM_ERROR,
                        "%s: the server ignores ranges, so the header cannot be read alone; "
                        "download the file first",
                        source->name);
    }
    if (r.total < d->start.count || (first > 0 && r.total != source->size)) {
        return brt_fail(error, BERTH_SYSTEM_ERROR,
                        "%s: the server gives no steady size for the file", source->name);
    }
    source->size = r.total;
    return BERTH_OK;
}

/* Ranges double, so that a short header takes one request and a long one few. */
static berth_status read_start(brt_source *source, int64_t at, void *bytes, int64_t count,
                               berth_error *error) {
    download *d = source->context;
    if (at + count > MOST_HEADER_MIB * BRT_MIB) {
        return brt_fail(
            error, BERTH_BAD_FILE,
            "%s: its header is past the limit of %d MiB for a remote file; download the file first",
            source->name, MOST_HEADER_MIB);
    }
    berth_status status = BERTH_OK;
    while (!status && d->start.count < at + count) {
        int64_t step =
            brt_min(brt_max(d->start.count, FIRST_RANGE_KIB * BRT_KIB), MOST_RANGE_MIB * BRT_MIB);
        status = fetch_more(source, brt_min(step, source->size - d->start.count), error);
    }
    if (!status) {
        memcpy(bytes, (char *)d->start.items + at, (size_t)count);
    }
    return status;
}

static void close_download(brt_source *source) {
    download *d = source->context;
    brt_list_free(&d->start);
    brt_free(d);
}

berth_status http_open(brt_source *source, berth_error *error) {
    download *d = BRT_NEW_ZEROED(download, 1);
    if (!d) {
        return brt_no_memory(error, "the download");
    }
    snprintf(d->url, sizeof d->url, "%s", source->name);
    *source = (brt_source){source->name, 0, d, read_start, close_download};
    berth_status status = fetch_more(source, FIRST_RANGE_KIB * BRT_KIB, error);
    if (status) {
        close_download(source);
    }
    return status;
}

void http_finish(void) {
    if (web.handle) {
        web.api.curl_easy_cleanup(web.handle);
        web.handle = NULL;
    }
}
