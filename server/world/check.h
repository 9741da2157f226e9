/* check.h: may these pieces be placed? Changes nothing, so any thread may ask it of a snapshot. */
#pragma once

#include "server/world/query.h"

struct piece {
    struct body body; /* First, as in an object, so that lists of either serve as lists of bodies. */
    struct name id;   /* May be empty. The world's object with a piece's id is left out. */
    uint8_t layer;
};

struct support_rule {
    bool given;
    uint64_t mask;
    double distance;
    double max_slope_degrees; /* 180 allows every surface. */
};

struct clearance_rule {
    bool given;
    uint64_t mask;
    double distance;
};

struct reach_rule {
    bool given;
    uint64_t sight_mask;
    struct vec3 from;
    double distance;
};

/* The caller has filled in the defaults and checked the range of each number. */
struct check {
    const struct piece *pieces; /* One, or a blueprint. Terrain among them is a bad request. */
    size_t piece_count;
    struct filter filter;
    double tolerance;
    bool has_plane;
    struct plane plane; /* Its normal has any length but zero. */
    uint64_t plane_mask;
    const struct piece *extra;
    size_t extra_count;
    struct name owner;
    struct support_rule support;
    struct clearance_rule clearance;
    struct reach_rule reach;
    bool sampled; /* With a piece that is not an uploaded mesh, a bad request. */
    uint32_t stride;
    bool explain;
};

/* In order of precedence. */
enum reason {
    REASON_OUT_OF_REACH,
    REASON_ZONE,
    REASON_BURIED,
    REASON_OVERLAP,
    REASON_TOO_CLOSE,
    REASON_UNSUPPORTED,
    REASON_TOO_STEEP,
    REASON_NO_LINE_OF_SIGHT,
    REASON_NONE,
};

struct names {
    struct name *at;
    size_t count;
};

enum sample_state { SAMPLE_FREE, SAMPLE_IGNORED, SAMPLE_INSIDE };

struct sample {
    struct vec3 point;
    enum sample_state state;
};

struct explanation {
    struct box bounds;
    struct names candidates, blockers; /* In id order. */
    struct sample *samples;
    size_t sample_count;
};

struct verdict {
    enum reason reason;
    size_t piece;       /* The first piece that fails for `reason`. */
    struct name object; /* The cause, if it has an id: an object, an extra or another piece. */
    bool by_piece;      /* The cause is the piece `other_piece`. */
    size_t other_piece;
    struct name zone;
    bool has_point;
    struct vec3 point;
    double distance;       /* With REASON_OUT_OF_REACH, how far the piece is. */
    double slope_degrees;  /* With REASON_TOO_STEEP, the gentlest slope found. */
    struct names supports; /* With a support rule and REASON_NONE: the world's objects, in id order. */
    struct explanation explanation; /* With `explain`. */
};

/* The verdict borrows from the world, the check and `scratch`. A check that needs more work than one
 * request may take is STATUS_TOO_LARGE. */
[[nodiscard]] enum status check_run(const struct world *world, const struct check *check,
                                    struct arena *scratch, struct verdict *verdict, struct error *err);
