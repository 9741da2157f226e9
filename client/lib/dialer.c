#include "client/lib/dialer.h"

#include <msgpack.h>
#include <stdio.h>

#include "proto/methods.h"

/* How long a failed daemon is avoided, and an edit is waited for; how long a daemon that is not the last
 * hope has for connecting and for the token. */
static const int64_t MEMORY_NS = INT64_C(60000) * MILLISECOND, PATIENCE_NS = INT64_C(2000) * MILLISECOND;

/* FNV-1a of the address, a zero byte and the world, through SplitMix64's finaliser. */
static uint64_t score(const char *address, struct name world) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0, size = strlen(address) + 1; i < size + world.size; i++)
        hash = (hash ^ (uint8_t)(i < size ? address[i] : world.text[i - size])) * 0x100000001b3;
    hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
    return hash ^ hash >> 31;
}

void dialer_set_world(struct dialer *dialer, struct name world) {
    for (size_t i = 0; i < dialer->endpoint_count; i++)
        dialer->endpoints[i].score = score(dialer->endpoints[i].address, world);
}

#define REFUSE(dialer, code, ...)                                                                            \
    (snprintf((dialer)->message, sizeof(dialer)->message, __VA_ARGS__), (dialer)->status = (code), false)

bool dialer_init(struct dialer *dialer, const struct canplace_options *options) {
    dialer->link = (struct link){.socket = -1, .stamps_arrivals = options->stamp_arrivals};
    dialer->timeout_ns = (options->timeout_ms > 0 ? options->timeout_ms : 10000) * (int64_t)MILLISECOND;
    dialer->allows_clear_token = options->allow_clear_token;
    if (options->token) dialer_set_token(dialer, name_of(options->token));
    const char *at = options->address ? options->address : CANPLACE_DEFAULT_ADDRESS;
    size_t count = 1;
    for (const char *comma = at; (comma = strchr(comma, ',')); comma++) count++;
    dialer->link.endpoint = dialer->endpoints = calloc(count, sizeof *dialer->endpoints);
    if (!dialer->endpoints || dialer->token.failed)
        return REFUSE(dialer, CANPLACE_NO_MEMORY, "out of memory");
    bool tls = false;
    for (size_t i = 0; i < count; i++, at += strcspn(at, ",") + 1) {
        at += strspn(at, " ");
        size_t size = strcspn(at, ",");
        while (size && at[size - 1] == ' ') size--;
        if (!endpoint_init(&dialer->endpoints[i], at, size))
            return REFUSE(dialer, CANPLACE_BAD_REQUEST,
                          "the address '%.*s' is not HOST:PORT or tls://HOST:PORT", (int)size, at);
        tls |= dialer->endpoints[i].tls;
    }
    if (tls && !link_prepare_tls(&dialer->link, options->ca_file))
        return REFUSE(dialer, CANPLACE_BAD_REQUEST, "cannot read the certificates of %s: %s",
                      options->ca_file ? options->ca_file : "the system", dialer->link.cause);
    dialer->endpoint_count = count;
    dialer_set_world(dialer, name_of(DEFAULT_WORLD));
    return true;
}

void dialer_deinit(struct dialer *dialer) {
    link_deinit(&dialer->link);
    for (size_t i = 0; i < dialer->endpoint_count; i++) endpoint_deinit(&dialer->endpoints[i]);
    for (struct edited *world; (world = dialer->edited); free(world)) dialer->edited = world->next;
    free(dialer->endpoints);
    free(dialer->token.data);
    free(dialer->question.data);
    free(dialer->answer.data);
}

void dialer_look_up(struct dialer *dialer) {
    for (size_t i = 0; i < dialer->endpoint_count; i++) endpoint_look_up(&dialer->endpoints[i]);
}

bool dialer_set_token(struct dialer *dialer, struct name token) {
    if (dialer->link.socket >= 0 && !dialer->link.is_private && !dialer->allows_clear_token) return false;
    dialer->token.end = 0;
    buffer_append(&dialer->token, token.text, token.size);
    /* For good: an `auth` with an earlier token may still wait to be sent. */
    dialer->link.must_be_private |= token.size && !dialer->allows_clear_token;
    return true;
}

static bool is_recent(const struct edited *world, int64_t now) {
    return world->revision && now - world->at_ns < MEMORY_NS;
}

struct edited *dialer_edited(struct dialer *dialer, struct name name) {
    struct edited **place, *world;
    for (world = dialer->edited; world; world = world->next)
        if (name_equal(name, (struct name){world->name, world->name_size})) return world;
    int64_t now = now_ns();
    for (place = &dialer->edited; (world = *place);) {
        bool stays = world->uses || world == dialer->awaited || is_recent(world, now);
        if (stays) place = &world->next;
        else *place = world->next, free(world);
    }
    if (!(world = *place = calloc(1, sizeof *world + name.size))) return nullptr;
    memcpy(world->name, name.text, world->name_size = name.size);
    return world;
}

/* Of those not tried: the highest score, or if all are avoided the one that failed longest ago. */
static struct endpoint *first_choice(const struct dialer *dialer) {
    struct endpoint *best = nullptr;
    int64_t now = now_ns();
    for (struct endpoint *one = dialer->endpoints; one < dialer->endpoints + dialer->endpoint_count; one++) {
        if (one->avoided_until_ns < now) one->avoided_until_ns = 0;
        if (!one->tried && (!best || one->avoided_until_ns < best->avoided_until_ns ||
                            (one->avoided_until_ns == best->avoided_until_ns && one->score > best->score)))
            best = one;
    }
    return best;
}

void dialer_hang_up(struct dialer *dialer) {
    link_close(&dialer->link);
    dialer->step = DIAL_IDLE;
}

void dialer_avoid(struct dialer *dialer) { dialer->link.endpoint->avoided_until_ns = now_ns() + MEMORY_NS; }

void dialer_reconsider(struct dialer *dialer) {
    if (dialer->endpoint_count > 1 && first_choice(dialer) != dialer->link.endpoint) dialer_hang_up(dialer);
}

static void pack_text(msgpack_packer *packer, const char *text) {
    msgpack_pack_str_with_body(packer, text, strlen(text));
}

static void ask(struct dialer *dialer) {
    struct buffer *question = &dialer->question;
    msgpack_packer packer = {question, buffer_append};
    question->start = question->end = dialer->answer.end = 0;
    question->failed = false;
    buffer_append(question, "\x94\x00\x00", 3); /* [0, 0, */
    pack_text(&packer, dialer->step == DIAL_AUTH   ? "auth"
                       : dialer->step == DIAL_INFO ? "info"
                                                   : "object.list");
    msgpack_pack_array(&packer, 1);
    msgpack_pack_map(&packer, dialer->step == DIAL_AUTH ? 1 : dialer->step == DIAL_INFO ? 0 : 3);
    if (dialer->step == DIAL_AUTH) {
        pack_text(&packer, "token");
        msgpack_pack_str_with_body(&packer, dialer->token.data, dialer->token.end);
    } else if (dialer->step == DIAL_CATCH_UP) {
        pack_text(&packer, "world");
        msgpack_pack_str_with_body(&packer, dialer->awaited->name, dialer->awaited->name_size);
        pack_text(&packer, "limit");
        msgpack_pack_int(&packer, 1);
        pack_text(&packer, "min_revision");
        msgpack_pack_uint64(&packer, dialer->awaited->revision);
    }
}

/* Goes on from a step that is done to the next that is needed. */
static void step_on(struct dialer *dialer) {
    int64_t now = now_ns();
    struct edited *world = dialer->step == DIAL_CATCH_UP ? dialer->awaited->next : dialer->edited;
    while (world && !is_recent(world, now)) world = world->next;
    dialer->awaited = world;
    if (dialer->step == DIAL_CONNECT && dialer->token.end) {
        dialer->step = DIAL_AUTH;
    } else {
        dialer->step = !world ? DIAL_READY : dialer->step < DIAL_INFO ? DIAL_INFO : DIAL_CATCH_UP;
        dialer->deadline_ns = now + dialer->timeout_ns;
    }
    if (dialer->step != DIAL_READY) ask(dialer);
}

/* Adds the present daemon's failure to the round's. A wrong token is the one most worth knowing of. */
static enum link_state give_up(struct dialer *dialer, enum canplace_status status, struct name cause) {
    size_t used = strlen(dialer->message);
    snprintf(dialer->message + used, sizeof dialer->message - used, "%s %s: %.*s",
             used ? "; nor to" : "cannot connect to", dialer->link.endpoint->address, (int)cause.size,
             cause.text);
    if (dialer->status != CANPLACE_UNAUTHORIZED) dialer->status = status;
    return LINK_FAILED;
}

static enum link_state judge_answer(struct dialer *dialer) {
    struct envelope reply;
    if (!peek_reply(dialer->answer.data, dialer->answer.end, &reply) || reply.id != 0)
        return give_up(dialer, CANPLACE_BAD_REPLY, name_of("it does not speak canplace's protocol"));
    bool unavailable = reply.failed && name_equal(peek_error(reply.body, 0), name_of("unavailable"));
    if (unavailable || (reply.failed && dialer->step == DIAL_AUTH))
        return give_up(dialer, unavailable ? CANPLACE_UNAVAILABLE : CANPLACE_UNAUTHORIZED,
                       peek_error(reply.body, 1));
    /* A daemon that stores nothing has started afresh, and will never have those edits. */
    if (dialer->step == DIAL_INFO &&
        name_equal(peek_text(peek_field(reply.body, "store")), name_of("memory")))
        for (struct edited *world = dialer->edited; world; world = world->next) world->revision = 0;
    return LINK_DONE;
}

static enum link_state take_step(struct dialer *dialer) {
    struct link *link = &dialer->link;
    struct buffer *question = &dialer->question, *answer = &dialer->answer;
    if (dialer->step == DIAL_CONNECT) {
        enum link_state state = link_connect(link);
        if (state < LINK_FAILED) return state;
        return give_up(dialer, state == LINK_REFUSED ? CANPLACE_UNAUTHORIZED : CANPLACE_DISCONNECTED,
                       name_of(link->cause));
    }
    while (!answer->end || (answer->data[0] == '\x94' && !peek_size(answer->data, answer->end))) {
        if (question->failed || answer->end > 64 * READ_BYTES || !buffer_reserve(answer, READ_BYTES))
            return give_up(dialer, CANPLACE_NO_MEMORY, name_of("out of memory"));
        size_t unsent = buffer_size(question);
        ssize_t moved = unsent ? link_send(link, question->data + question->start, unsent)
                               : link_receive(link, answer->data + answer->end, READ_BYTES);
        if (moved == 0) return LINK_WAITING;
        if (moved < 0) return give_up(dialer, CANPLACE_DISCONNECTED, name_of(link->cause));
        *(unsent ? &question->start : &answer->end) += moved;
    }
    return judge_answer(dialer);
}

static bool dial_next(struct dialer *dialer) {
    struct endpoint *next = first_choice(dialer);
    if (!next) return false;
    next->tried = true;
    dialer->link.endpoint = next;
    dialer->step = DIAL_CONNECT;
    bool hurries = first_choice(dialer) && PATIENCE_NS < dialer->timeout_ns;
    dialer->deadline_ns = now_ns() + (hurries ? PATIENCE_NS : dialer->timeout_ns);
    return true;
}

enum link_state dialer_advance(struct dialer *dialer) {
    if (dialer->step == DIAL_READY) return LINK_DONE;
    if (dialer->endpoint_count == 0) return LINK_FAILED;
    if (dialer->step == DIAL_IDLE) {
        dialer->status = CANPLACE_OK;
        dialer->message[0] = '\0';
    }
    while (dialer->step != DIAL_READY && (dialer->step != DIAL_IDLE || dial_next(dialer))) {
        enum link_state state = take_step(dialer);
        if (state == LINK_WAITING && now_ns() < dialer->deadline_ns) return state;
        if (state == LINK_WAITING) give_up(dialer, CANPLACE_TIMED_OUT, name_of("timed out"));
        if (state == LINK_DONE) {
            step_on(dialer);
        } else {
            if (dialer->step == DIAL_CONNECT) endpoint_refresh(dialer->link.endpoint);
            dialer_avoid(dialer);
            dialer_hang_up(dialer);
        }
    }
    for (size_t i = 0; i < dialer->endpoint_count; i++) dialer->endpoints[i].tried = false;
    return dialer->step == DIAL_READY ? LINK_DONE : LINK_FAILED;
}

bool dialer_wants_output(const struct dialer *dialer) {
    return dialer->step == DIAL_CONNECT ? !dialer->link.wants_input : buffer_size(&dialer->question) > 0;
}
