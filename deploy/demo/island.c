/* island.c: writes one model of the demo to standard output, as OBJ. Metres, y up. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define COUNT(array) (int)(sizeof(array) / sizeof *(array))

static int vertex_count;

static void vertex(double x, double y, double z) {
    printf("v %.4f %.4f %.4f\n", x, y, z);
    vertex_count++;
}

static void triangle(int a, int b, int c) { printf("f %d %d %d\n", a + 1, b + 1, c + 1); }

/* From -1 to 1, and the same on every machine. */
static double noise() {
    static uint32_t state = 7;
    state = state * 1664525u + 1013904223u;
    return (state >> 8) / (double)(1 << 23) - 1;
}

struct ring {
    double radius, height, roughness;
};

/* Turns a profile, given from top to bottom, about the y axis. Its first and last ring are the poles. */
static void lathe(const struct ring *rings, int ring_count, int sides, double lobes) {
    int top = vertex_count, last = ring_count - 1;
    vertex(0, rings[0].height, 0);
    for (int r = 1; r < last; r++)
        for (int s = 0; s < sides; s++) {
            double angle = 2 * M_PI * s / sides;
            double radius = rings[r].radius * (1 + lobes * (sin(3 * angle) + sin(5 * angle + 1) / 2));
            radius += rings[r].roughness * noise();
            vertex(radius * cos(angle), rings[r].height + rings[r].roughness * noise(), radius * sin(angle));
        }
    int bottom = vertex_count;
    vertex(0, rings[last].height, 0);
    for (int s = 0; s < sides; s++) {
        int here = top + 1 + s, next = top + 1 + (s + 1) % sides;
        triangle(top, next, here);
        for (int r = 2; r < last; r++, here += sides, next += sides) {
            triangle(here, next, next + sides);
            triangle(here, next + sides, here + sides);
        }
        triangle(here, next, bottom);
    }
}

/* Draws a quadrilateral, counter-clockwise in x and y, out along z. Each face is a grid of `cuts` squared. */
static void prism(const double corners[4][2], double z0, double z1, int cuts) {
    for (int face = 0; face < 6; face++) {
        int axis = face / 2, far = face % 2, first = vertex_count;
        for (int i = 0; i <= cuts; i++)
            for (int j = 0; j <= cuts; j++) {
                double t[3], p[2];
                t[axis] = far;
                t[(axis + 2 - far) % 3] = (double)i / cuts;
                t[(axis + 1 + far) % 3] = (double)j / cuts;
                for (int k = 0; k < 2; k++)
                    p[k] = (corners[0][k] * (1 - t[0]) + corners[1][k] * t[0]) * (1 - t[1]) +
                           (corners[3][k] * (1 - t[0]) + corners[2][k] * t[0]) * t[1];
                vertex(p[0], p[1], z0 + (z1 - z0) * t[2]);
            }
        for (int cell = 0; cell < cuts * cuts; cell++) {
            int a = first + cell / cuts * (cuts + 1) + cell % cuts, b = a + cuts + 1;
            triangle(a, b, b + 1);
            triangle(a, b + 1, a + 1);
        }
    }
}

static void box(double x0, double x1, double y0, double y1, double z0, double z1, int cuts) {
    prism((const double[4][2]){{x0, y0}, {x1, y0}, {x1, y1}, {x0, y1}}, z0, z1, cuts);
}

/* Its floor is at y = 0, over a foundation that is meant to sink into the ground. */
static void house() {
    box(-1.9, 1.9, -0.6, 0.15, -2.1, 2.1, 3);
    box(-1.8, 1.8, 0.1, 2.4, -2, 2, 5);
    prism((const double[4][2]){{-1.8, 2.4}, {1.8, 2.4}, {0.05, 3.9}, {-0.05, 3.9}}, -2, 2, 1);
    prism((const double[4][2]){{-2.2, 2}, {0, 3.85}, {0, 4.1}, {-2.2, 2.25}}, -2.3, 2.3, 2);
    prism((const double[4][2]){{0, 3.85}, {2.2, 2}, {2.2, 2.25}, {0, 4.1}}, -2.3, 2.3, 2);
    box(0.7, 1.2, 2.9, 4.5, -1.3, -0.8, 1);  /* Chimney. */
    box(-1.2, -0.3, 0.15, 2, 1.95, 2.12, 1); /* Door. */
    box(0.3, 1.3, 1, 1.9, 1.95, 2.1, 1);     /* Windows. */
    box(1.75, 1.9, 0.9, 1.8, 0.4, 1.4, 1);
    box(1.75, 1.9, 0.9, 1.8, -1.4, -0.4, 1);
}

/* A lawn at y = 0 on a cone of rock. */
static void island() {
    static const struct ring rings[] = {{0, 0, 0},          {3, 0, 0},        {6, 0, 0},
                                        {7.4, -0.08, 0.06}, {8, -0.4, 0.12},  {7.7, -1.3, 0.25},
                                        {6.8, -2.8, 0.4},   {5.8, -4.4, 0.5}, {4.4, -6, 0.5},
                                        {2.8, -7.6, 0.45},  {1.3, -9, 0.3},   {0, -10.2, 0}};
    lathe(rings, COUNT(rings), 28, 0.06);
}

static void boulder() {
    static const struct ring rings[] = {{0, 2.5, 0},     {0.9, 2.2, 0.15}, {1.6, 1.3, 0.2},
                                        {1.9, 0.3, 0.2}, {1.5, -0.5, 0.1}, {0, -0.7, 0}};
    lathe(rings, COUNT(rings), 9, 0.05);
}

static void tree() {
    static const struct ring rings[] = {{0, 4.4, 0},    {0.75, 2.9, 0},  {0.35, 2.9, 0},
                                        {1.05, 1.8, 0}, {0.55, 1.8, 0},  {1.3, 0.8, 0},
                                        {0.2, 0.8, 0},  {0.25, -0.3, 0}, {0, -0.3, 0}};
    lathe(rings, COUNT(rings), 8, 0);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*write)();
    } models[] = {{"house", house}, {"island", island}, {"boulder", boulder}, {"tree", tree}};
    for (int i = 0; i < COUNT(models); i++)
        if (argc == 2 && strcmp(argv[1], models[i].name) == 0) {
            printf("o %s\n", models[i].name);
            models[i].write();
            return fclose(stdout) != 0;
        }
    fputs("usage: island house|island|boulder|tree\n", stderr);
    return 2;
}
