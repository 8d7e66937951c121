/* Writes the KKT system of steering Poisson's equation on a square grid, as Matrix Market.
 *
 * The unknowns are a state, a control and a multiplier for each point. So the matrix has 2 SIDE²
 * positive eigenvalues and SIDE² negative ones. */
#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_SIDE = 10000 };

static void put(long row, long column, double value) {
    printf("%ld %ld %.9g\n", row + 1, column + 1, value);
}

static void put_point(long side, long point) {
    long points = side * side;
    long equation = 2 * points + point;
    put(point, point, 1e-4 * (double)(1 + point % 7));
    put(points + point, points + point, 1);
    put(equation, equation, -0.01);
    put(equation, point, 1);
    put(equation, points + point, -0.01);
    const long neighbours[] = {point % side > 0 ? point - 1 : -1, point - side};
    for (int k = 0; k < 2; k++) {
        if (neighbours[k] >= 0) {
            put(equation, neighbours[k], -0.25);
            put(2 * points + neighbours[k], point, -0.25);
        }
    }
}

int main(int argc, char **argv) {
    char *end = "";
    long side = argc == 2 ? strtol(argv[1], &end, 10) : 0;
    if (*end || side < 1 || side > LARGEST_SIDE) {
        fprintf(stderr, "usage: make-kkt SIDE > FILE, with a SIDE from 1 to %d\n", LARGEST_SIDE);
        return 2;
    }
    long points = side * side;
    puts("%%MatrixMarket matrix coordinate real symmetric");
    printf("%ld %ld %ld\n", 3 * points, 3 * points, 5 * points + 4 * side * (side - 1));
    for (long point = 0; point < points; point++) {
        put_point(side, point);
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("make-kkt");
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
