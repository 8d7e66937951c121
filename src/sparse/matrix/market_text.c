#include "sparse/matrix/market_text.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "os/pool.h"
#include "sparse/matrix/decimal.h"
#include "sparse/matrix/entries.h"
#include "sparse/matrix/lines.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { FIRST_CAPACITY = 4096, LONGEST_QUOTE = 40, INDEX_DIGITS = 10 };
enum { MOST_PARTS = 16, LEAST_SHARED_BYTES = 1 << 20 };

typedef struct {
    brt_lines lines;
    const char *at; /* the next word of the line; NULL at the end of the file */
    brt_market *market;
    bool is_pattern;
    bool lacks_count;
    int64_t wanted_rows;
    int64_t promised; /* by the size line; without a count there, the most that fit */
    int64_t capacity;
    int threads;
    berth_error *error;
} parser;

#define BAD_LINE(p, ...) brt_fail_at(&(p)->lines, (p)->error, BERTH_BAD_FILE, __VA_ARGS__)

static bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r';
}

static bool ends_line(char c) {
    return c == '\0' || c == '%' || c == '#';
}

static bool ends_word(char c) {
    return is_blank(c) || ends_line(c);
}

static const char *skip_blanks(const char *at) {
    while (is_blank(*at)) {
        at++;
    }
    return at;
}

static int word_length(const char *word) {
    return (int)brt_min((int64_t)strcspn(word, " \t\r"), LONGEST_QUOTE);
}

/* Whether `text` starts with the lower-case `word` in any case. Some locales fold I otherwise. */
static bool starts_with(const char *text, const char *word) {
    for (; *word; text++, word++) {
        if ((*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text) != *word) {
            return false;
        }
    }
    return true;
}

static bool take_word(parser *p, const char *word) {
    bool found = starts_with(p->at, word) && ends_word(p->at[strlen(word)]);
    p->at = found ? skip_blanks(p->at + strlen(word)) : p->at;
    return found;
}

/* Moves to the next line that is neither blank nor a comment. */
static berth_status next_data_line(parser *p) {
    berth_status status;
    while (!(status = brt_next_line(&p->lines, &p->at, p->error)) && p->at) {
        p->at = skip_blanks(p->at);
        if (!ends_line(*p->at)) {
            break;
        }
    }
    return status;
}

static berth_status unexpected(parser *p, const char *wanted) {
    if (ends_line(*p->at)) {
        return BAD_LINE(p, "the line ends where %s should be", wanted);
    }
    int length = word_length(p->at);
    return BAD_LINE(
        p, "'%.*s' stands where %s should be%s", length, p->at, wanted,
        memchr(p->at, ',', (size_t)length)
            ? "; commas are not allowed: use a decimal point, and spaces between numbers"
            : "");
}

static berth_status parse_banner(parser *p) {
    brt_market *market = p->market;
    if (!take_word(p, "matrix")) {
        return unexpected(p, "'matrix'");
    }
    if (take_word(p, "array")) {
        market->format = BRT_ARRAY;
    } else if (!take_word(p, "coordinate")) {
        return unexpected(p, "'coordinate' or 'array'");
    }
    p->is_pattern = market->format == BRT_COORDINATE && take_word(p, "pattern");
    if (!p->is_pattern && take_word(p, "complex")) {
        market->type = BERTH_COMPLEX128;
    } else if (!p->is_pattern && !take_word(p, "real") && !take_word(p, "double") &&
               !take_word(p, "integer") && !take_word(p, "unsigned-integer")) {
        return unexpected(p, market->format == BRT_ARRAY
                                 ? "'real', 'complex' or 'integer'"
                                 : "'real', 'complex', 'integer' or 'pattern'");
    }
    if (take_word(p, "symmetric")) {
        market->symmetry = BRT_SYMMETRIC;
    } else if (take_word(p, "hermitian")) {
        market->symmetry = brt_is_complex(market->type) ? BRT_HERMITIAN : BRT_SYMMETRIC;
    } else if (take_word(p, "skew-symmetric")) {
        market->symmetry = BRT_SKEW;
    } else if (!take_word(p, "general")) {
        return unexpected(p, "'general', 'symmetric', 'hermitian' or 'skew-symmetric'");
    }
    return ends_line(*p->at) ? BERTH_OK : unexpected(p, "the banner's end");
}

/* Stops after the banner's first word, or else at the first line of data. */
static berth_status find_banner(parser *p, bool *found) {
    berth_status status;
    *found = false;
    while (!(status = brt_next_line(&p->lines, &p->at, p->error)) && p->at) {
        p->at = skip_blanks(p->at);
        if (!ends_line(*p->at)) {
            break;
        }
        p->at += strspn(p->at, "% \t");
        if (starts_with(p->at, "matrixmarket")) {
            p->at = skip_blanks(p->at + strlen("matrixmarket"));
            *found = true;
            break;
        }
    }
    return status;
}

static berth_status bad_value(parser *p) {
    const char *unsigned_part = p->at + (*p->at == '-' || *p->at == '+');
    double value;
    const char *end = brt_parse_decimal(p->at, &value);
    if (starts_with(unsigned_part, "nan") || starts_with(unsigned_part, "inf") ||
        (end && ends_word(*end))) {
        return brt_fail_at(&p->lines, p->error, BERTH_NOT_FINITE, "the value '%.*s' is not finite",
                           word_length(p->at), p->at);
    }
    return unexpected(p, "a number");
}

static berth_status take_real(parser *p, double *value) {
    const char *end = brt_parse_decimal(p->at, value);
    if (!end || !ends_word(*end) || !isfinite(*value)) {
        return bad_value(p);
    }
    p->at = skip_blanks(end);
    return BERTH_OK;
}

static berth_status take_value(parser *p, brt_number *value) {
    double parts[2] = {0, 0};
    berth_status status = take_real(p, &parts[0]);
    if (!status && brt_is_complex(p->market->type)) {
        status = ends_line(*p->at) ? unexpected(p, "the imaginary part") : take_real(p, &parts[1]);
    }
    *value = __builtin_complex(parts[0], parts[1]);
    return status;
}

static inline berth_status take_whole(parser *p, const char *name, int64_t *whole) {
    const char *end = p->at;
    int64_t sum = 0;
    for (; *end >= '0' && *end <= '9' && end - p->at < INDEX_DIGITS; end++) {
        sum = sum * 10 + (*end - '0');
    }
    if (end == p->at || !ends_word(*end)) {
        /* A table saved from an array of reals has indices such as 1.2e+01. */
        double value;
        end = brt_parse_decimal(p->at, &value);
        if (!end || !ends_word(*end) || value != floor(value) || fabs(value) > 0x1p62) {
            return unexpected(p, name);
        }
        sum = (int64_t)value;
    }
    *whole = sum;
    p->at = skip_blanks(end);
    return BERTH_OK;
}

static berth_status take_size(parser *p, const char *name, int64_t *size) {
    berth_status status = take_whole(p, name, size);
    if (!status && (*size < 0 || *size > BRT_MOST_ENTRIES)) {
        return BAD_LINE(p, "%s is %" PRId64 ", outside the limits of 0 and %d", name, *size,
                        BRT_MOST_ENTRIES);
    }
    return status;
}

static int64_t array_length(const brt_market *market) {
    int64_t n = market->rows;
    return market->symmetry == BRT_UNSYMMETRIC ? n * market->cols
           : market->symmetry == BRT_SKEW      ? n * (n - 1) / 2
                                               : n * (n + 1) / 2;
}

static berth_status wrong_rows(const parser *p, const char *qualifier, int64_t rows) {
    return brt_fail(p->error, BERTH_WRONG_SIZE,
                    "%s has %s%" PRId64 " rows, but the matrix has %" PRId64, p->lines.name,
                    qualifier, rows, p->wanted_rows);
}

/* Some writers leave out an array's one column, or the count of entries. */
static berth_status parse_sizes(parser *p) {
    brt_market *market = p->market;
    berth_status status = next_data_line(p);
    if (status || !p->at) {
        return status ? status : BAD_LINE(p, "the file ends before its size line");
    }
    market->cols = 1;
    status = take_size(p, "the number of rows", &market->rows);
    if (!status && (market->format == BRT_COORDINATE || !ends_line(*p->at))) {
        status = take_size(p, "the number of columns", &market->cols);
    }
    p->lacks_count = !status && market->format == BRT_COORDINATE && ends_line(*p->at);
    if (p->lacks_count) {
        p->promised = brt_min(market->rows * market->cols, BRT_MOST_ENTRIES);
    } else if (!status && market->format == BRT_COORDINATE) {
        status = take_size(p, "the number of entries", &p->promised);
    }
    if (status || !ends_line(*p->at)) {
        return status ? status : unexpected(p, "the size line's end");
    }
    if (market->symmetry != BRT_UNSYMMETRIC && market->rows != market->cols) {
        return BAD_LINE(p, "a matrix of %" PRId64 " by %" PRId64 " cannot be symmetric",
                        market->rows, market->cols);
    }
    if (market->format == BRT_ARRAY) {
        p->promised = array_length(market);
    }
    if (p->wanted_rows != BRT_ANY_ROWS && market->rows != p->wanted_rows &&
        (market->rows != 1 || market->cols != p->wanted_rows)) {
        return wrong_rows(p, "", market->rows);
    }
    if (p->promised > BRT_MOST_ENTRIES) {
        return BAD_LINE(p, "the array has %" PRId64 " entries, and the limit is %d", p->promised,
                        BRT_MOST_ENTRIES);
    }
    return next_data_line(p);
}

static bool resize(void *pointer, int64_t count, size_t item_bytes) {
    void *block;
    memcpy(&block, pointer, sizeof block);
    block = brt_reallocate(block, count, item_bytes);
    if (block) {
        memcpy(pointer, &block, sizeof block);
    }
    return block;
}

berth_status brt_market_reserve(brt_market *market, int64_t count, berth_error *error) {
    if (count > BRT_MOST_ENTRIES) {
        return brt_fail(error, BERTH_BAD_FILE, "%s has more than the limit of %d entries",
                        market->name, BRT_MOST_ENTRIES);
    }
    bool resized = resize(&market->values, count, (size_t)brt_scalar_bytes(market->type));
    if (market->format == BRT_COORDINATE) {
        resized = resized && resize(&market->row_of, count, sizeof(int32_t)) &&
                  resize(&market->column_of, count, sizeof(int32_t));
    }
    return resized ? BERTH_OK : brt_no_memory(error, market->name);
}

/* Memory follows what the file holds, not what its header claims. */
static berth_status grow(parser *p, int64_t count) {
    if (count <= p->capacity) {
        return BERTH_OK;
    }
    p->capacity = brt_max(count, brt_min(brt_max(2 * p->capacity, FIRST_CAPACITY), p->promised));
    return brt_market_reserve(p->market, p->capacity, p->error);
}

/* A file has ended early, or goes on too long. */
static berth_status wrong_count(parser *p, bool goes_on) {
    const char *qualifier = goes_on ? "more than " : "";
    int64_t count = p->market->count;
    if (p->market->format == BRT_PLAIN_COLUMN) {
        return wrong_rows(p, qualifier, count);
    }
    if (p->lacks_count) {
        return brt_fail(p->error, BERTH_BAD_FILE,
                        "%s: the size line lacks the number of entries; the file holds %s%" PRId64,
                        p->lines.name, qualifier, count);
    }
    return goes_on
               ? BAD_LINE(p, "there are more entries than the %" PRId64 " that the size line gives",
                          count)
               : BAD_LINE(p, "the file ends after %" PRId64 " of its %" PRId64 " entries", count,
                          p->promised);
}

static berth_status make_room(parser *p) {
    return p->market->count == p->promised ? wrong_count(p, true) : grow(p, p->market->count + 1);
}

static berth_status check_position(parser *p, int64_t row, int64_t column) {
    const brt_market *market = p->market;
    if (row == 0 || column == 0) {
        return BAD_LINE(p, "an index is 0, so the file seems 0-based; Matrix Market counts from 1");
    }
    if (row < 0 || column < 0 || row > market->rows || column > market->cols) {
        return BAD_LINE(p,
                        "row %" PRId64 ", column %" PRId64 " is outside the matrix of %" PRId64
                        " by %" PRId64,
                        row, column, market->rows, market->cols);
    }
    return BERTH_OK;
}

static berth_status parse_entry(parser *p) {
    brt_market *market = p->market;
    int64_t row = 0;
    int64_t column = 0;
    brt_number value = 1;
    berth_status status;
    if ((status = take_whole(p, "a row index", &row)) ||
        (status = take_whole(p, "a column index", &column)) ||
        (status = check_position(p, row, column)) ||
        (!p->is_pattern && (status = take_value(p, &value))) || (status = make_room(p))) {
        return status;
    }
    if (!ends_line(*p->at)) {
        return unexpected(p, p->is_pattern ? "the end of a pattern entry" : "the entry's end");
    }
    if (market->symmetry == BRT_SKEW && row == column && value != 0) {
        return BAD_LINE(p, "a skew-symmetric matrix has only zeros on its diagonal");
    }
    market->row_of[market->count] = (int32_t)row;
    market->column_of[market->count] = (int32_t)column;
    brt_market_put(market, market->count++, value);
    return BERTH_OK;
}

/* Several values on a line could be a row or part of a column, unless there is one column. */
static berth_status parse_values(parser *p) {
    brt_market *market = p->market;
    berth_status status;
    do {
        brt_number value;
        if ((status = make_room(p)) || (status = take_value(p, &value))) {
            return status;
        }
        brt_market_put(market, market->count++, value);
    } while (!ends_line(*p->at) && market->format == BRT_ARRAY && market->cols == 1);
    if (!ends_line(*p->at)) {
        return BAD_LINE(p, "%s has one %snumber on each line",
                        market->format == BRT_ARRAY ? "an array of several columns"
                                                    : "a file with no %%MatrixMarket banner",
                        brt_is_complex(market->type) ? "complex " : "");
    }
    return BERTH_OK;
}

static berth_status parse_header(parser *p) {
    bool has_banner;
    berth_status status = find_banner(p, &has_banner);
    if (status) {
        return status;
    }
    if (has_banner) {
        return (status = parse_banner(p)) ? status : parse_sizes(p);
    }
    if (!p->at) {
        return brt_fail(p->error, BERTH_BAD_FILE, "%s is empty", p->lines.name);
    }
    if (p->wanted_rows == BRT_ANY_ROWS) {
        return brt_not_matrix_market(&p->lines, p->error);
    }
    *p->market = (brt_market){p->lines.name, BRT_PLAIN_COLUMN, .rows = p->wanted_rows, .cols = 1};
    p->promised = p->wanted_rows;
    return BERTH_OK;
}

/* `slice` is the room for this part's entries. */
static berth_status parse_part(parser part, brt_market *slice) {
    brt_market filled = *slice; /* a copy, since the slices share cache lines */
    part.market = &filled;
    berth_status status = next_data_line(&part);
    while (!status && part.at && !(status = parse_entry(&part))) {
        status = next_data_line(&part);
    }
    *slice = filled;
    return status;
}

static void append_slice(brt_market *market, const brt_market *slice) {
    int64_t at = market->count;
    size_t count = (size_t)slice->count;
    double *values = market->values + at * brt_components(market->type);
    if (slice->values != values) {
        memmove(market->row_of + at, slice->row_of, count * sizeof(int32_t));
        memmove(market->column_of + at, slice->column_of, count * sizeof(int32_t));
        memmove(values, slice->values, count * (size_t)brt_scalar_bytes(market->type));
    }
    market->count += slice->count;
}

typedef struct {
    const parser *whole;
    const brt_lines *parts;
    brt_market *slices;
    berth_error *errors;
} division;

static void parse_parts(void *context, int64_t first, int64_t end, int thread) {
    (void)thread;
    const division *d = context;
    for (int64_t i = first; i < end; i++) {
        parser part = *d->whole;
        int64_t at = part.market->count + d->parts[i].number - part.lines.number;
        brt_market *slice = &d->slices[i];
        *slice = *part.market;
        slice->count = 0;
        slice->row_of += at;
        slice->column_of += at;
        slice->values += at * brt_components(slice->type);
        part.lines = d->parts[i];
        part.error = &d->errors[i];
        d->errors[i].status = parse_part(part, slice);
    }
}

/* Shares out the lines that are in memory, with room for an entry on each. */
static berth_status parse_in_parts(parser *p) {
    brt_market *market = p->market;
    brt_lines parts[MOST_PARTS];
    int64_t lengths[MOST_PARTS];
    brt_split_lines(&p->lines, p->threads, parts, lengths);
    const brt_lines *last = &parts[p->threads - 1];
    int64_t lines = last->number + lengths[p->threads - 1] - p->lines.number;
    if (lines == 0 || market->count + lines > p->promised) {
        p->threads = 1; /* the end is near, and one thread finds any entry too many */
        return BERTH_OK;
    }
    berth_status status = grow(p, market->count + lines);
    if (status) {
        return status;
    }
    brt_market slices[MOST_PARTS];
    berth_error errors[MOST_PARTS];
    brt_parallel_for(p->threads, p->threads, 1, parse_parts, &(division){p, parts, slices, errors});
    for (int i = 0; i < p->threads; i++) {
        if (errors[i].status) {
            return brt_fail(p->error, errors[i].status, "%s", errors[i].message);
        }
        append_slice(market, &slices[i]);
    }
    p->lines.next = last->end;
    p->lines.number += lines;
    return BERTH_OK;
}

static berth_status parse_body(parser *p) {
    brt_market *market = p->market;
    while (p->at) {
        berth_status status = market->format == BRT_COORDINATE ? parse_entry(p) : parse_values(p);
        if (!status && p->threads > 1 && market->format == BRT_COORDINATE &&
            p->lines.end - p->lines.next >= LEAST_SHARED_BYTES) {
            status = parse_in_parts(p);
        }
        if (status || (status = next_data_line(p))) {
            return status;
        }
    }
    if (market->count < p->promised || p->lacks_count) {
        return wrong_count(p, false);
    }
    return brt_market_reserve(market, market->count, p->error);
}

berth_status brt_market_parse(const char *path, int64_t rows, int threads, brt_market *market,
                              berth_error *error) {
    parser p = {.market = market,
                .wanted_rows = rows,
                .threads = (int)brt_min(threads, MOST_PARTS),
                .error = error};
    berth_status status = brt_lines_open(&p.lines, path, error);
    *market = (brt_market){.name = p.lines.name};
    if (!status && !(status = parse_header(&p))) {
        status = parse_body(&p);
    }
    brt_lines_close(&p.lines);
    return status;
}

void brt_market_free(brt_market *market) {
    brt_free(market->row_of);
    brt_free(market->column_of);
    brt_free(market->values);
}
