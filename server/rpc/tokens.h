/* tokens.h: who may do what. Only the SHA-256 of each token is kept. Any thread may use the tokens. */
#pragma once

#include "proto/error.h"
#include "proto/methods.h"
#include "server/base/buffer.h"

enum { TOKEN_BYTES_MIN = 16, TOKEN_BYTES_MAX = 1024, TOKEN_DIGEST_BYTES = 32 };

/* What a connection may do. Zeroed rights allow `auth` alone. */
struct rights {
    enum access access;
    struct buffer worlds; /* Each name's size as a uint32_t, then its bytes. None means every world. */
    unsigned char digest[TOKEN_DIGEST_BYTES];
    unsigned edition; /* Of the tokens that gave them, or 0. */
};

void rights_deinit(struct rights *rights);
bool rights_list(const struct rights *rights, struct name world);

static inline bool rights_cover(const struct rights *rights, struct name world) {
    return rights->worlds.size == 0 || rights_list(rights, world);
}

struct tokens;

/* Read lines of `TOKEN read|write [WORLD...]`. The caller owns *out, which is nullptr on failure. No message
 * quotes the text. */
[[nodiscard]] enum status tokens_parse(const char *text, size_t size, struct tokens **out, struct error *err);
[[nodiscard]] enum status tokens_read(const char *path, struct tokens **out, struct error *err);
void tokens_destroy(struct tokens *tokens); /* Accepts nullptr. */

size_t tokens_count(const struct tokens *tokens); /* For the thread that replaces them. */

/* Starts a new edition with the contents of `newer`, which it destroys. */
void tokens_replace(struct tokens *tokens, struct tokens *newer);

/* Replaces `rights` with those of `token`, in a time that does not depend on which tokens exist. */
[[nodiscard]] enum status tokens_grant(struct tokens *tokens, struct name token, struct rights *rights,
                                       struct error *err);

/* Whether the rights come from an older edition, and their update, which leaves none if it fails. */
bool tokens_outdate(const struct tokens *tokens, const struct rights *rights);
void tokens_renew(struct tokens *tokens, struct rights *rights);
