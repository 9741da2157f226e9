#include "client/picture/canvas.h"

#include <errno.h>
#include <stdarg.h>

#include "client/cli/memory.h"

#ifdef __SANITIZE_ADDRESS__
/* Fontconfig keeps its configuration for the life of the process, behind offsets that hide it. */
const char *__lsan_default_suppressions();
const char *__lsan_default_suppressions() { return "leak:libfontconfig"; }
const char *__lsan_default_options();
const char *__lsan_default_options() { return "print_suppressions=0"; }
#endif

cairo_t *canvas_create(int width, int height) {
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    cairo_t *canvas = cairo_create(surface);
    cairo_surface_destroy(surface);
    canvas_colour(canvas, 0xffffff, 1);
    cairo_paint(canvas);
    cairo_select_font_face(canvas, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    return canvas;
}

void canvas_colour(cairo_t *canvas, uint32_t colour, double opacity) {
    cairo_set_source_rgba(canvas, (colour >> 16) / 255.0, (colour >> 8 & 255) / 255.0, (colour & 255) / 255.0,
                          opacity);
}

double canvas_text(cairo_t *canvas, double x, double y, double align, double size, uint32_t colour,
                   const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0) text = must(nullptr);
    va_end(arguments);
    cairo_text_extents_t extents;
    cairo_set_font_size(canvas, size);
    cairo_text_extents(canvas, text, &extents);
    canvas_colour(canvas, colour, 1);
    cairo_move_to(canvas, x - align * extents.x_advance, y);
    cairo_show_text(canvas, text);
    cairo_new_path(canvas);
    free(text);
    return extents.x_advance;
}

bool canvas_finish(cairo_t *canvas, const char *path) {
    cairo_status_t status = cairo_status(canvas);
    if (status == CAIRO_STATUS_SUCCESS) status = cairo_surface_write_to_png(cairo_get_target(canvas), path);
    if (status != CAIRO_STATUS_SUCCESS)
        cli_fail("cannot write %s: %s", path,
                 status == CAIRO_STATUS_WRITE_ERROR ? strerror(errno) : cairo_status_to_string(status));
    cairo_destroy(canvas);
    return status == CAIRO_STATUS_SUCCESS;
}
