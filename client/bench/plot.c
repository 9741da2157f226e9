#include <math.h>

#include "client/bench/tally.h"
#include "client/picture/canvas.h"

enum { WIDTH = 760, HEIGHT = 440, LEFT = 76, RIGHT = WIDTH - 130, TOP = 52, BOTTOM = HEIGHT - 56, NINES = 4 };

/* Both axes are logarithmic: one step across is one more nine, and one step up is ten times as long. */
struct plot {
    cairo_t *canvas;
    double lowest, highest; /* Powers of ten, of microseconds. */
};

static double x_of(double nines) { return LEFT + (RIGHT - LEFT) * nines / NINES; }

static double y_of(const struct plot *plot, double power) {
    return BOTTOM - (BOTTOM - TOP) * (power - plot->lowest) / (plot->highest - plot->lowest);
}

static double power_at(const struct histogram *histogram, double share) {
    return log10(fmax(1, histogram_quantile_us(histogram, share)));
}

static void draw_rule(cairo_t *canvas, double x0, double y0, double x1, double y1, uint32_t colour) {
    canvas_colour(canvas, colour, 1);
    cairo_move_to(canvas, round(x0) + 0.5, round(y0) + 0.5);
    cairo_line_to(canvas, round(x1) + 0.5, round(y1) + 0.5);
    cairo_stroke(canvas);
}

static void draw_grid(const struct plot *plot) {
    static const double percentiles[] = {0, 50, 90, 99, 99.9, 99.99}, steps[] = {1, 2, 5};
    static const char *const units[] = {"µs", "ms", "s"};
    cairo_set_line_width(plot->canvas, 1);
    for (size_t i = 0; i < sizeof percentiles / sizeof *percentiles; i++) {
        double x = x_of(-log10(1 - percentiles[i] / 100));
        draw_rule(plot->canvas, x, TOP, x, BOTTOM, 0xd5d8dc);
        canvas_text(plot->canvas, x, BOTTOM + 18, 0.5, 12, CANVAS_INK, "%g", percentiles[i]);
    }
    canvas_text(plot->canvas, (LEFT + RIGHT) / 2.0, BOTTOM + 42, 0.5, 13, CANVAS_INK, "percentile");
    for (int tick = 3 * (int)plot->lowest; tick <= 3 * (int)plot->highest; tick++) {
        int power = tick / 3, unit = power < 6 ? power / 3 : 2;
        double y = y_of(plot, power + log10(steps[tick % 3]));
        draw_rule(plot->canvas, LEFT, y, RIGHT, y, tick % 3 ? 0xeef0f2 : 0xd5d8dc);
        canvas_text(plot->canvas, LEFT - 8, y + 4, 1, 12, CANVAS_INK, "%g %s",
                    steps[tick % 3] * pow(10, power - 3 * unit), units[unit]);
    }
}

/* It ends where the requests are too few to tell. */
static void draw_curve(const struct plot *plot, const struct histogram *histogram, const char *name,
                       int index) {
    static const uint32_t colours[] = {CANVAS_INK, 0x0072b2, 0xd55e00, 0x009e73,
                                       0xcc79a7,   0xe69f00, 0x56b4e9};
    uint32_t colour = colours[index % (sizeof colours / sizeof *colours)];
    canvas_text(plot->canvas, RIGHT + 14, TOP + 12 + 20 * index, 0, 13, colour, "%s", name);
    for (int step = 0; step <= 100 * fmin(NINES, log10((double)histogram->count)); step++) {
        double nines = step / 100.0;
        cairo_line_to(plot->canvas, x_of(nines),
                      y_of(plot, power_at(histogram, fmax(1e-12, 1 - pow(10, -nines)))));
    }
    cairo_set_line_width(plot->canvas, 2);
    cairo_stroke(plot->canvas);
}

bool tally_plot(const struct tally *tally, const char *path) {
    struct plot plot = {canvas_create(WIDTH, HEIGHT), floor(power_at(&tally->all, 1e-12)), 0};
    plot.highest = fmax(plot.lowest + 1, ceil(power_at(&tally->all, 1)));
    canvas_text(plot.canvas, LEFT, 30, 0, 16, CANVAS_INK, "Latency at %.0f requests a second",
                (double)tally->answered / tally->seconds);
    draw_grid(&plot);
    draw_curve(&plot, &tally->all, "all", 0);
    for (int m = 0, index = 1; m < METHOD_COUNT; m++)
        if (tally->methods[m].count && tally->methods[m].count < tally->all.count)
            draw_curve(&plot, &tally->methods[m], method_table[m].name.text, index++);
    return canvas_finish(plot.canvas, path);
}
