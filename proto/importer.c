#include <stdlib.h>

#include "proto/frame.h"
#include "proto/importer_parts.h"

struct requests {
    struct importer_request *at;
    size_t count;
};

static enum status find_world(struct importer *importer, bool *exists, bool *z_up, struct error *err) {
    enum status status = importer_call(importer, "world.list", (struct importer_bytes){"\x80", 1}, err);
    if (status != STATUS_OK) return status;
    msgpack_object_array worlds = importer_list(importer_field(importer->result.data, "worlds"));
    for (uint32_t i = 0; i < worlds.size; i++) {
        if (!name_equal(importer_text(importer_field(worlds.ptr[i], "name")), name_of(importer->job->world)))
            continue;
        *exists = true;
        *z_up = name_equal(importer_text(importer_field(worlds.ptr[i], "up")), name_of("z"));
    }
    return STATUS_OK;
}

/* The arguments of the request [0, msgid, "batch", [arguments]]: all that follows five headers and a name. */
static struct importer_bytes arguments_of(struct importer_bytes message) {
    size_t offset = 0;
    for (int i = 0; i < 5; i++) {
        struct frame_header header =
            frame_header((const uint8_t *)message.at + offset, message.size - offset);
        offset += header.size + (header.kind == FRAME_BYTES ? header.length : 0);
    }
    return (struct importer_bytes){message.at + offset, message.size - offset};
}

static enum status note_requests(struct requests *requests, msgpack_object arguments, struct error *err) {
    msgpack_object_array list = importer_list(importer_field(arguments, "requests"));
    struct importer_request *grown =
        reallocarray(requests->at, requests->count + list.size + 1, sizeof *grown);
    if (!grown) return error_no_memory(err);
    requests->at = grown;
    for (uint32_t i = 0; i < list.size; i++) {
        const msgpack_object *request = list.ptr[i].via.array.ptr;
        struct name id = importer_text(importer_field(request[1], "id"));
        requests->at[requests->count++] = (struct importer_request){
            importer_text(request[0]), id.size ? id : importer_text(importer_field(request[1], "name"))};
    }
    return STATUS_OK;
}

/* Turns the daemon's "requests[7]: " into "object 'gate': ", since the user wrote no list of requests. */
static enum status name_culprit(const struct requests *requests, struct error *err) {
    static const char start[] = "requests[";
    struct error cause = *err;
    if (strncmp(cause.message, start, sizeof start - 1) != 0) return err->status;
    char *rest;
    size_t index = strtoul(cause.message + sizeof start - 1, &rest, 10);
    if (index >= requests->count || *rest != ']') return err->status;
    struct importer_request request = requests->at[index];
    request.method.size -= strlen(".put");
    return error_set(err, cause.status, "%.*s '%.*s'%s", NAME_ARGS(request.method),
                     NAME_ARGS(request.subject), rest + 1);
}

/* Leaves the last part's result in the importer. */
static enum status send_stream(struct importer *importer, struct requests *requests, struct error *err) {
    const msgpack_sbuffer *stream = &importer->stream;
    msgpack_unpacked part;
    msgpack_unpacked_init(&part);
    enum status status = STATUS_OK;
    for (size_t start = 0, end = 0; status == STATUS_OK && end < stream->size; start = end) {
        if (msgpack_unpack_next(&part, stream->data, stream->size, &end) != MSGPACK_UNPACK_SUCCESS ||
            importer_list(part.data).size != 4 || importer_list(part.data.via.array.ptr[3]).size != 1) {
            status = error_set(err, STATUS_UNAVAILABLE, "the importer's output cannot be read");
            break;
        }
        char progress[64];
        snprintf(progress, sizeof progress, "the daemon has %zu of %zu MiB to build",
                 (stream->size - start) >> 20, stream->size >> 20);
        importer_progress(importer, progress);
        status = note_requests(requests, part.data.via.array.ptr[3].via.array.ptr[0], err);
        struct importer_bytes message = {stream->data + start, end - start};
        if (status == STATUS_OK) status = importer_call(importer, "batch", arguments_of(message), err);
    }
    msgpack_unpacked_destroy(&part);
    return status == STATUS_OK ? status : name_culprit(requests, err);
}

static enum status apply(struct importer *importer, struct error *err) {
    struct requests requests = {};
    enum status status = send_stream(importer, &requests, err);
    msgpack_object results = importer_field(importer->result.data, "results");
    if (status == STATUS_OK &&
        (results.type != MSGPACK_OBJECT_ARRAY || results.via.array.size != requests.count))
        status = error_set(err, STATUS_UNAVAILABLE, "the importer's output stops short");
    if (status == STATUS_OK) {
        msgpack_object changed = importer_field(importer->result.data, "changed");
        bool same = changed.type == MSGPACK_OBJECT_BOOLEAN && !changed.via.boolean;
        importer_log(importer, "%s: %s%s", importer->job->path, same ? "unchanged: " : "", importer->summary);
        importer_log_meshes(importer, requests.at, results);
    }
    free(requests.at);
    return status;
}

static enum status apply_to_new_world(struct importer *importer, struct error *err) {
    enum status status = importer_call_world(importer, "world.create", (struct name){}, err);
    if (status != STATUS_OK) return status;
    status = apply(importer, err);
    struct error ignored;
    if (status == STATUS_OK) importer_log(importer, "created world '%s', with y up", importer->job->world);
    else if (importer_call_world(importer, "world.delete", (struct name){}, &ignored) != STATUS_OK)
        importer_log(importer, "world '%s' was created for this load, and may remain", importer->job->world);
    return status;
}

static enum status load(struct importer *importer, struct error *err) {
    bool exists = false, z_up = false;
    enum status status = find_world(importer, &exists, &z_up, err);
    if (status == STATUS_OK) status = importer_name_source(importer, exists, err);
    if (status == STATUS_OK) {
        status = importer_run_child(importer, z_up, err);
        if (status != STATUS_OK) return status;
        status = exists ? apply(importer, err) : apply_to_new_world(importer, err);
    }
    return status == STATUS_OK ? status : error_prefix(err, "%s: ", importer->job->path);
}

enum status importer_load(const struct importer_job *job, const struct importer_link *link,
                          struct error *err) {
    struct importer importer = {.job = job, .link = link, .started = importer_now()};
    enum status status = load(&importer, err);
    importer_progress(&importer, nullptr);
    msgpack_unpacked_destroy(&importer.result);
    msgpack_sbuffer_destroy(&importer.stream);
    free(importer.origin);
    free(importer.source);
    free(importer.summary);
    return status;
}
