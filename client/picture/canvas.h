/* canvas.h: a white picture with text, for `check --draw` and the latency plot. Colours are 0xRRGGBB. */
#pragma once

#include <cairo.h>
#include <stdint.h>

enum { CANVAS_INK = 0x22252b };

cairo_t *canvas_create(int width, int height);
void canvas_colour(cairo_t *canvas, uint32_t colour, double opacity);
/* `align` is 0 for text that starts at x, 0.5 for centred, 1 for text that ends there. Returns its width. */
[[gnu::format(printf, 7, 8)]] double canvas_text(cairo_t *canvas, double x, double y, double align,
                                                 double size, uint32_t colour, const char *format, ...);
/* Writes a PNG and destroys the canvas. False after saying what failed. */
bool canvas_finish(cairo_t *canvas, const char *path);
