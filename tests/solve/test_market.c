/* Matrix Market files as people save them. */
#include "support/support.h"

#include "base/memory.h"
#include "sparse/matrix/decimal.h"
#include "sparse/matrix/market.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SYMMETRIC "%%MatrixMarket matrix coordinate real symmetric\n"
#define GENERAL "%%MatrixMarket matrix coordinate real general\n"
#define ARRAY "%%MatrixMarket matrix array real general\n"

static berth_error error;

/* Through the reader of vectors, which spells out any matrix column by column. */
static void assert_means(const char *path, int64_t rows, int64_t count, const double *expected) {
    brt_vectors vectors;
    assert_ok(brt_read_vectors(path, rows, &vectors, &error), &error);
    assert_int_equal(vectors.count, count);
    for (int64_t k = 0; k < rows * count; k++) {
        assert_true(vectors.values[k] == expected[k]);
    }
    brt_free(vectors.values);
}

static void assert_refused(const char *path, berth_status status, const char *words) {
    berth_matrix matrix;
    assert_int_equal(brt_read_matrix(path, 3, &matrix, NULL, &error), status);
    assert_contains(error.message, words);
}

static void every_spelling_gives_the_clean_matrix(void **state) {
    (void)state;
    static const char *const spellings[] = {
        SYMMETRIC "3 3 4\n1 1 4\n2 1 0.5\n3 2 -25\n3 3 1\n",
        SYMMETRIC "3 3 4\n1 1 4\n1 2 0.5\n2 3 -25\n3 3 1",
        SYMMETRIC "3 3 5\n3 3 1\n2 3 -25\n1 1 3\n2 1 .5\n1 1 1.\n",
        SYMMETRIC "3 3 4\n1 1 0.4D+01\n2 1 5d-1\n3 2 -0.25+002\n3 3 +1E0\n",
        SYMMETRIC "3.0 3.0 4.0\n1.0e+00 1.0e+00 4\n2. 1. 0.5\n3 2 -25\n3 3 1\n",
        "\xEF\xBB\xBF%%matrixmarket MATRIX Coordinate Real Symmetric \r\n\r\n 3\t3\t4\r\n"
        "1 1 4 % a remark\r\n% another\r\n\r\n2 1 0.5\r\n  3   2  -25\t\r\n3 3 1\r\n\r\n",
        "\n% saved by a tool\n" GENERAL "3 3 6\n1 1 4\n2 1 0.5\n1 2 0.5\n3 2 -25\n2 3 -25\n3 3 1\n",
        ARRAY "3 3\n4\n0.5\n0\n0.5\n0\n-25\n0\n-25\n1\n",
        "%%MatrixMarket matrix array real symmetric\n3 3\n4\n0.5\n0\n0\n-25\n1\n",
    };
    const double clean[] = {4, 0.5, 0, 0.5, 0, -25, 0, -25, 1};
    for (size_t i = 0; i < BRT_LENGTH(spellings); i++) {
        assert_means(scratch_file("a.mtx", spellings[i]), 3, 3, clean);
    }
    const char *packed = scratch_path("packed.txt");
    assert_int_equal(run_shell("gzip < %s > %s", scratch_path("a.mtx"), packed).status, 0);
    assert_means(packed, 3, 3, clean);
    assert_int_equal(run_shell("truncate -s -5 %s", packed).status, 0);
    assert_refused(packed, BERTH_BAD_FILE, "the gzip data is cut short");
}

static void pattern_and_skew_files_are_spelt_out(void **state) {
    (void)state;
    assert_means(scratch_file("a.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n"
                                       "2 2 2\n1 1\n2 1\n"),
                 2, 2, (double[]){1, 1, 1, 0});
    assert_means(scratch_file("a.mtx", "%%MatrixMarket matrix coordinate integer skew-symmetric\n"
                                       "2 2 1\n1 2 7\n"),
                 2, 2, (double[]){0, -7, 7, 0});
    assert_means(scratch_file("a.mtx", "%%MatrixMarket matrix array real skew-symmetric\n"
                                       "3 3\n1\n2\n3\n"),
                 3, 3, (double[]){0, 1, 2, -1, 0, 3, -2, -3, 0});
}

static void a_right_hand_side_takes_its_usual_forms(void **state) {
    (void)state;
    static const char *const forms[] = {
        "1\n0\n-3\n",          "# saved by NumPy\r\n1e0\r\n0\r\n-3.0",
        ARRAY "3\n1\n0\n-3\n", ARRAY "3 1\n1 0\n-3\n",
        ARRAY "1 3\n1\n0\n-3", GENERAL "3 1 2\n3 1 -3\n1 1 1\n"};
    for (size_t i = 0; i < BRT_LENGTH(forms); i++) {
        assert_means(scratch_file("b.txt", forms[i]), 3, 1, (double[]){1, 0, -3});
    }
    static const char *const refused[][2] = {
        {"1\n2\n", "has 2 rows, but the matrix has 3"},
        {"1\n2\n3\n4\nunread\n", "has more than 3 rows, but the matrix has 3"},
        {ARRAY "2000000000 1\nunread\n", "has 2000000000 rows, but the matrix has 3"},
        {GENERAL "3 1\n1 1 1\n1 1 1\n1 1 1\n1 1 1\nunread\n", "holds more than 3"},
        {GENERAL "4 1 4\nunread\n", "has 4 rows, but the matrix has 3"},
        {ARRAY "3 2000000000\nunread\n", "6000000000 entries, and the limit is"},
        {"# b\r1\r2\r3\r", "carriage return"},
        {"1,5\n2\n3\n", "line 1: '1,5'"},
        {"1 1\n2 2\n3 3\n", "line 1: a file with no %%MatrixMarket banner has one number"},
        {GENERAL "3 2000000000 1\n1 1 1\n", "claims 2000000000 columns"}};
    for (size_t i = 0; i < BRT_LENGTH(refused); i++) {
        brt_vectors vectors;
        assert_true(brt_read_vectors(scratch_file("b.txt", refused[i][0]), 3, &vectors, &error));
        assert_contains(error.message, refused[i][1]);
    }
}

static void what_is_wrong_is_named_with_its_line(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "is empty"},
        {"2 2 1\n1 1 1\n", "is not Matrix Market text"},
        {"%%MatrixMarket vector coordinate real general\n", "line 1: 'vector'"},
        {"%%MatrixMarket matrix coordinate real\n", "line 1: the line ends where 'general'"},
        {"%%MatrixMarket matrix coordinate real general\r1 1 1\r1 1 1\r", "carriage return"},
        {GENERAL "% nothing\n", "ends before its size line"},
        {GENERAL "2 2\n1 1 1\n", "lacks the number of entries"},
        {GENERAL "-2 2 1\n", "line 2: the number of rows is -2"},
        {GENERAL "2 2 99999999999\n", "outside the limits"},
        {SYMMETRIC "2 3 1\n1 1 1\n", "2 by 3 cannot be symmetric"},
        {GENERAL "2 2 2000000000\n1 1 1\n", "line 3: the file ends after 1 of its 2000000000"},
        {ARRAY "40000 40000\n1\n", "ends after 1 of its"},
        {GENERAL "2 2 1\n1 1 1\n2 2 1\n", "line 4: there are more entries than the 1"},
        {GENERAL "2 2 1\n0 1 1\n", "line 3: an index is 0"},
        {GENERAL "2 2 1\n3 1 1\n", "line 3: row 3, column 1 is outside"},
        {GENERAL "2 2 1\n1.5 1 1\n", "'1.5' stands where a row index"},
        {GENERAL "2 2 1\n1 1\n", "the line ends where a number should be"},
        {GENERAL "2 2 1\n1 1 1,5\n", "use a decimal point"},
        {GENERAL "2 2 1\n1 1 1e\n", "'1e' stands where a number"},
        {GENERAL "2 2 1\n1 1 \033[2J\n", "'?[2J'"},
        {GENERAL "2 2 1\n1 1 1 0\n", "'0' stands where the entry's end"},
        {SYMMETRIC "2 2 2\n2 1 1\n1 2 1\n", "lists both triangles: row 2, column 1"},
        {ARRAY "2 2\n1 2\n3 4\n", "one number on each line"},
    };
    for (size_t i = 0; i < BRT_LENGTH(cases); i++) {
        assert_refused(scratch_file("a.mtx", cases[i][0]), BERTH_BAD_FILE, cases[i][1]);
    }
    assert_refused(scratch_file("a.mtx", GENERAL "1 1 1\n1 1 -NaN\n"), BERTH_NOT_FINITE, "line 3");
    assert_refused(scratch_file("a.mtx", GENERAL "1 1 1\n1 1 1e999\n"), BERTH_NOT_FINITE, "1e999");
    assert_refused(scratch_path("absent.mtx"), BERTH_BAD_FILE, "No such file");
    assert_refused(SOURCE_DIR, BERTH_BAD_FILE, "Is a directory");
    assert_refused("/dev/zero", BERTH_BAD_FILE, "is not Matrix Market text");
    const char *path = scratch_path("long.mtx");
    run_shell("head -c 5000000 /dev/zero | tr '\\0' %% > %s", path);
    assert_refused(path, BERTH_BAD_FILE, "line 1: the line is longer than");
}

/* Entry k is on line 3 + k + k / 1000, after a comment for each thousand. */
static const char *large_file(int promised, int entries, int bad_entry) {
    const char *path = scratch_path("large.mtx");
    FILE *file = fopen(path, "w");
    fprintf(file, "%s%d %d %d\n", GENERAL, entries, entries, promised);
    for (int k = 0; k < entries; k++) {
        fprintf(file, "%d %d %d.25%s\n%s", k + 1, entries - k, k, k >= bad_entry ? "x" : "",
                k % 1000 == 999 ? "% remark\n" : "");
    }
    fclose(file);
    return path;
}

static void threads_change_neither_a_large_matrix_nor_its_errors(void **state) {
    (void)state;
    enum { ENTRIES = 400000 };
    const char *path = large_file(ENTRIES, ENTRIES, ENTRIES);
    for (int threads = 1; threads < 30; threads *= 5) {
        berth_matrix matrix;
        assert_ok(brt_read_matrix(path, threads, &matrix, NULL, &error), &error);
        assert_int_equal(matrix.entries, ENTRIES);
        for (int k = 0; k < ENTRIES; k++) {
            assert_true(((const int32_t *)matrix.indices)[k] == k + 1 &&
                        ((const int32_t *)matrix.column_indices)[k] == ENTRIES - k &&
                        matrix.values[k] == k + 0.25);
        }
        brt_matrix_free(&matrix);
    }
    assert_refused(large_file(ENTRIES, ENTRIES, 250000), BERTH_BAD_FILE,
                   "line 250253: '250000.25x'");
    assert_refused(large_file(250000, ENTRIES, ENTRIES), BERTH_BAD_FILE, "line 250253: there are");
}

static void assert_rounds_as_strtod(const char *text) {
    double value;
    assert_ptr_equal(brt_parse_decimal(text, &value), text + strlen(text));
    if (value != strtod(text, NULL)) {
        fail_msg("%s gave %.17g", text, value);
    }
}

static void numbers_are_rounded_correctly(void **state) {
    (void)state;
    static const char *const edges[] = {"0",
                                        "0e999",
                                        "4.9e-324",
                                        "1e-400",
                                        "1.7976931348623157e308",
                                        "9007199254740993",
                                        "18446744073709551617",
                                        "0.000000000000000000000000000012345",
                                        "1e99999999999"};
    for (size_t i = 0; i < BRT_LENGTH(edges); i++) {
        assert_rounds_as_strtod(edges[i]);
    }
    char text[1100];
    snprintf(text, sizeof text, "9007199254740993.%01000d", 1);
    assert_rounds_as_strtod(text);

    /* Numbers close to the middle of two doubles are where rounding twice would show. */
    unsigned short seed[3] = {0};
    for (int i = 0; i < 200000; i++) {
        double value = (erand48(seed) - 0.5) * pow(10, 80 * erand48(seed) - 40);
        long double middle = ((long double)value + nextafter(value, 0)) / 2;
        snprintf(text, sizeof text, "%.*Le", i % 22, middle);
        assert_rounds_as_strtod(text);
    }
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    const char *path = scratch_file("a.mtx", SYMMETRIC "3 3 2\n2 1 1\n2 3 1\n");
    berth_allocator usual = berth_get_allocator();
    berth_status status = BERTH_OUT_OF_MEMORY;
    for (int k = 1; status; k++) {
        fail_allocation(k);
        brt_vectors vectors;
        status = brt_read_vectors(path, 3, &vectors, &error);
        assert_int_equal(status, tally_allocations().calls >= k ? BERTH_OUT_OF_MEMORY : BERTH_OK);
        brt_free(vectors.values);
        assert_int_equal(tally_allocations().live_blocks, 0);
    }
    berth_set_allocator(&usual);
}

static const char *published(const char *name) {
    char relative[128];
    snprintf(relative, sizeof relative, "data/matrix-market/%s.mtx", name);
    return corpus_path(relative);
}

static void published_files_are_read_or_refused_for_their_true_cause(void **state) {
    (void)state;
    static const struct {
        const char *name;
        int64_t rows;
        double sum; /* of the magnitudes in the whole matrix */
    } files[] = {
        {"array-general", 3, 204},
        {"array-one-size-rhs", 1024, 40946.932816},
        {"array-skew", 3, 198},
        {"array-symmetric", 4, 282.204340219},
        {"comments-among-entries", 5, 32},
        {"crlf-free-format", 5, 593.335},
        {"duplicates", 3, 120},
        {"integer-general-but-symmetric", 100, 760},
        {"one-percent-banner", 3, 3},
        {"pattern-symmetric", 39, 131},
        {"real-general-but-symmetric", 1138, 4054},
        {"rectangular-tabs", 8, 22},
        {"symmetric-indefinite", 5, 30},
        {"upper-stored-symmetric", 9, 24},
    };
    for (size_t i = 0; i < BRT_LENGTH(files); i++) {
        brt_vectors dense;
        assert_ok(brt_read_vectors(published(files[i].name), files[i].rows, &dense, &error),
                  &error);
        double sum = 0;
        for (int64_t k = 0; k < dense.rows * dense.count; k++) {
            sum += fabs(dense.values[k]);
        }
        assert_true(fabs(sum - files[i].sum) <= 1e-9 * sum);
        brt_free(dense.values);
    }
    assert_refused(published("complex-symmetric"), BERTH_UNSUPPORTED, "complex");
    assert_refused(published("hermitian-both-triangles"), BERTH_UNSUPPORTED, "complex");
    assert_refused(published("skew-with-inf"), BERTH_NOT_FINITE, "line 4: the value 'inf'");
    assert_refused(published("nonstandard-zero-based"), BERTH_BAD_FILE, "0-based");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_clean_matrix),
        cmocka_unit_test(pattern_and_skew_files_are_spelt_out),
        cmocka_unit_test(a_right_hand_side_takes_its_usual_forms),
        cmocka_unit_test(what_is_wrong_is_named_with_its_line),
        cmocka_unit_test(threads_change_neither_a_large_matrix_nor_its_errors),
        cmocka_unit_test(numbers_are_rounded_correctly),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(published_files_are_read_or_refused_for_their_true_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
