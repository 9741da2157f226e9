#include "server/rpc/tokens.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <strings.h>
#include <unistr.h>

enum { FILE_BYTES_MAX = 1 << 20 };

struct tokens {
    pthread_mutex_t lock;
    struct buffer grants; /* Of struct rights. */
    atomic_uint edition;
};

void rights_deinit(struct rights *rights) {
    buffer_deinit(&rights->worlds);
    *rights = (struct rights){};
}

bool rights_list(const struct rights *rights, struct name world) {
    struct name listed;
    for (size_t at = 0; at < rights->worlds.size; at += sizeof listed.size + listed.size) {
        memcpy(&listed.size, rights->worlds.data + at, sizeof listed.size);
        listed.text = rights->worlds.data + at + sizeof listed.size;
        if (name_equal(listed, world)) return true;
    }
    return false;
}

size_t tokens_count(const struct tokens *tokens) { return tokens->grants.size / sizeof(struct rights); }

static const struct rights *find(const struct tokens *tokens, const unsigned char *digest) {
    const struct rights *grants = (const struct rights *)tokens->grants.data, *found = nullptr;
    for (size_t i = 0; i < tokens_count(tokens); i++)
        if (CRYPTO_memcmp(grants[i].digest, digest, TOKEN_DIGEST_BYTES) == 0) found = &grants[i];
    return found;
}

static bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }
static bool is_blank(char byte) { return byte == ' ' || byte == '\t'; }

/* Takes the next word off the line. It is empty at the line's end, and at a comment. */
static struct name take_word(struct name *line) {
    const char *at = line->text, *end = at + line->size;
    while (at < end && is_blank(*at)) at++;
    if (at < end && *at == '#') at = end;
    const char *start = at;
    while (at < end && !is_blank(*at)) at++;
    *line = (struct name){at, end - at};
    return (struct name){start, at - start};
}

static bool is_access(struct name word, enum access access) {
    const char *name = access_name(access);
    return word.size == strlen(name) && strncasecmp(word.text, name, word.size) == 0;
}

static enum status parse_line(struct tokens *tokens, struct name line, struct error *err) {
    struct name token = take_word(&line), access = take_word(&line);
    if (token.size == 0) return STATUS_OK;
    struct rights grant = {.access = is_access(access, ACCESS_WRITE) ? ACCESS_WRITE : ACCESS_READ};
    if (!is_access(access, grant.access))
        return error_set(err, STATUS_BAD_REQUEST, "expected TOKEN read|write [WORLD...]");
    bool sound = token.size >= TOKEN_BYTES_MIN && token.size <= TOKEN_BYTES_MAX;
    for (size_t i = 0; i < token.size; i++) sound &= token.text[i] > ' ' && token.text[i] <= '~';
    if (!sound)
        return error_set(err, STATUS_BAD_REQUEST,
                         "a token has %d to %d printable ASCII characters; `openssl rand -hex 24` makes one",
                         TOKEN_BYTES_MIN, TOKEN_BYTES_MAX);
    /* Taking a world for a comment would open every world. */
    struct name rest = line;
    const char *hash = take_word(&rest).size ? nullptr : memchr(line.text, '#', line.size);
    if (hash && hash + 1 < line.text + line.size && !is_blank(hash[1]))
        return error_set(err, STATUS_BAD_REQUEST,
                         "a world's name cannot start with #; for a comment, put a space after it");
    if (u8_check((const uint8_t *)line.text, line.size))
        return error_set(err, STATUS_BAD_REQUEST, "a world's name must be UTF-8");
    if (!SHA256((const unsigned char *)token.text, token.size, grant.digest)) return error_no_memory(err);
    if (find(tokens, grant.digest))
        return error_set(err, STATUS_BAD_REQUEST, "an earlier line has the same token");
    if (!buffer_reserve(&tokens->grants, sizeof grant)) return error_no_memory(err);
    for (struct name world; (world = take_word(&line)).size > 0;) {
        buffer_append(&grant.worlds, &world.size, sizeof world.size);
        buffer_append(&grant.worlds, world.text, world.size);
    }
    buffer_append(&tokens->grants, &grant, sizeof grant);
    return grant.worlds.failed ? error_no_memory(err) : STATUS_OK;
}

static enum status parse_lines(struct tokens *tokens, const char *at, const char *end, struct error *err) {
    if (memchr(at, 0, end - at))
        return error_set(err, STATUS_BAD_REQUEST, "it has NUL bytes, as UTF-16 does; save it as UTF-8");
    if (end - at >= 3 && memcmp(at, "\xef\xbb\xbf", 3) == 0) at += 3;
    for (size_t number = 1; at < end; number++) {
        const char *start = at;
        while (at < end && !is_line_end(*at)) at++;
        if (parse_line(tokens, (struct name){start, at - start}, err) != STATUS_OK)
            return error_prefix(err, "line %zu: ", number);
        if (at < end) at += end - at >= 2 && memcmp(at, "\r\n", 2) == 0 ? 2 : 1;
    }
    return STATUS_OK;
}

enum status tokens_parse(const char *text, size_t size, struct tokens **out, struct error *err) {
    *out = malloc(sizeof **out);
    if (!*out) return error_no_memory(err);
    **out = (struct tokens){.lock = PTHREAD_MUTEX_INITIALIZER, .edition = 1};
    if (parse_lines(*out, text, text + size, err) == STATUS_OK) return STATUS_OK;
    tokens_destroy(*out);
    *out = nullptr;
    return err->status;
}

enum status tokens_read(const char *path, struct tokens **out, struct error *err) {
    *out = nullptr;
    char *text = malloc(FILE_BYTES_MAX + 1);
    FILE *file = text ? fopen(path, "rbe") : nullptr;
    size_t size = file ? fread(text, 1, FILE_BYTES_MAX + 1, file) : 0;
    enum status status;
    if (!file || ferror(file)) status = error_set(err, STATUS_UNAVAILABLE, "%s", strerror(errno));
    else if (size > FILE_BYTES_MAX) status = error_set(err, STATUS_TOO_LARGE, "it is over 1 MiB");
    else status = tokens_parse(text, size, out, err);
    if (file) fclose(file);
    OPENSSL_cleanse(text, size);
    free(text);
    return status == STATUS_OK ? STATUS_OK : error_prefix(err, "token file '%s': ", path);
}

void tokens_destroy(struct tokens *tokens) {
    if (!tokens) return;
    for (size_t i = 0; i < tokens_count(tokens); i++) rights_deinit((struct rights *)tokens->grants.data + i);
    buffer_deinit(&tokens->grants);
    free(tokens);
}

void tokens_replace(struct tokens *tokens, struct tokens *newer) {
    pthread_mutex_lock(&tokens->lock);
    struct buffer older = tokens->grants;
    tokens->grants = newer->grants;
    tokens->edition++;
    pthread_mutex_unlock(&tokens->lock);
    newer->grants = older;
    tokens_destroy(newer);
}

/* Leaves `rights` alone on failure. */
static enum status copy_grant(struct tokens *tokens, const unsigned char *digest, struct rights *rights,
                              struct error *err) {
    pthread_mutex_lock(&tokens->lock);
    const struct rights *grant = find(tokens, digest);
    struct rights copy = {.edition = tokens->edition};
    if (grant) {
        copy.access = grant->access;
        memcpy(copy.digest, digest, sizeof copy.digest);
        buffer_append(&copy.worlds, grant->worlds.data, grant->worlds.size);
    }
    pthread_mutex_unlock(&tokens->lock);
    if (!grant) return error_set(err, STATUS_UNAUTHORIZED, "token: not one of this daemon's");
    if (copy.worlds.failed) return error_no_memory(err);
    rights_deinit(rights);
    *rights = copy;
    return STATUS_OK;
}

enum status tokens_grant(struct tokens *tokens, struct name token, struct rights *rights, struct error *err) {
    unsigned char digest[TOKEN_DIGEST_BYTES];
    if (!SHA256((const unsigned char *)token.text, token.size, digest)) return error_no_memory(err);
    return copy_grant(tokens, digest, rights, err);
}

bool tokens_outdate(const struct tokens *tokens, const struct rights *rights) {
    return rights->edition && rights->edition != tokens->edition;
}

void tokens_renew(struct tokens *tokens, struct rights *rights) {
    struct error err;
    if (copy_grant(tokens, rights->digest, rights, &err) != STATUS_OK) rights_deinit(rights);
}
