/* Reading from the web, through a libcurl that is loaded when first needed. */
#ifndef BERTH_CLI_FIT_HTTP_H
#define BERTH_CLI_FIT_HTTP_H

#include "base/list.h"
#include "fit/model/source.h"

/* `token`, which may be NULL, goes to the scheme, host and port of `endpoint` and to no other. Both
 * must last until http_finish. */
void http_trust(const char *endpoint, const char *token);

/* A brt_opener that fetches only the start of a file, in ranges as they are read. */
berth_status http_open(brt_source *source, berth_error *error);

enum { HTTP_URL_BYTES = 8192 };

/* Adds a small document's bytes to `body`, and replaces `url` with that of the next page, or with
 * nothing. Messages call it `name`. */
berth_status http_get_page(const char *name, char url[HTTP_URL_BYTES], brt_list *body,
                           berth_error *error);

void http_finish(void);

#endif
