/* studio.h: for tests of importing: a scratch folder to export files into, and a daemon to load them into.
 *
 * Each test runs in an empty folder of its own, with an empty world `default`. */
#pragma once

#include "tests/support/daemon.h"

struct studio {
    struct daemon daemon;
    struct peer *peer;
    char *folder;
    char output[1 << 16]; /* Of the last command: standard output, then standard error. */
};

extern struct studio studio;

/* STUDIO_TEST starts a daemon for the test; with FOLDER_TEST it starts its own, if any. */
#define STUDIO_TEST(test) cmocka_unit_test_setup_teardown(test, studio_open, studio_close)
#define FOLDER_TEST(test) cmocka_unit_test_setup_teardown(test, studio_open_folder, studio_close)
int studio_open(void **state);
int studio_open_folder(void **state);
int studio_close(void **state);

/* These make the folders that they need. write_json turns ' into ". */
void write_bytes(const char *path, const void *bytes, size_t size);
PRINTF_LIKE(2) void write_text(const char *path, const char *format, ...);
PRINTF_LIKE(2) void write_json(const char *path, const char *format, ...);

/* OBJ text for a cube of quads from (x, y, z), with indices that count backwards. A negative size turns it
 * inside out. Lasts until eight more have been made. */
const char *obj_cube(double x, double y, double z, double size);

/* Runs one of the built programs. Words are separated by single spaces. Returns its exit status. */
PRINTF_LIKE(1) int run_built(const char *format, ...);

/* `canplace load` with these words must succeed, or fail; its output must have `wanted` in it. */
void expect_load(const char *words, const char *wanted);
void expect_refusal(const char *words, const char *wanted);

/* The object that holds the point in world `default` must be `id`, or none if that is nullptr. */
void expect_holder(double x, double y, double z, const char *id);
