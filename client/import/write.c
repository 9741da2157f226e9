/* A plan as MessagePack-RPC. */
#include <errno.h>
#include <msgpack.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/import/pack_json.h"
#include "client/import/plan.h"

/* A part is closed at these sizes, far under the daemon's limits. One request may fill a message alone. */
enum { PART_SIZE = 4 << 20, PART_REQUESTS = 4096, REQUEST_SIZE_MAX = (128 << 20) - (64 << 10) };

struct writer {
    const struct plan_header *header;
    msgpack_sbuffer part, request;
    size_t request_count;
    uint32_t part_count;
};

static int append(void *buffer, const char *bytes, size_t size) {
    if (msgpack_sbuffer_write(buffer, bytes, size) != 0) fail("is too large for the memory that there is");
    return 0;
}

static int put_out(void *stream, const char *bytes, size_t size) {
    if (size && fwrite(bytes, size, 1, stream) != 1) fail("cannot be passed on: %s", strerror(errno));
    return 0;
}

static void pack_text(msgpack_packer *packer, const char *text) {
    msgpack_pack_str_with_body(packer, text, strlen(text));
}

static void send_part(struct writer *writer, bool more) {
    const struct plan_header *header = writer->header;
    msgpack_packer out = {stdout, put_out};
    msgpack_pack_array(&out, 4);
    msgpack_pack_int(&out, 0);
    msgpack_pack_uint32(&out, ++writer->part_count);
    pack_text(&out, "batch");
    msgpack_pack_array(&out, 1);
    msgpack_pack_map(&out, header->origin ? 5 : 4);
    const char *const texts[][2] = {
        {"world", header->world}, {"source", header->source}, {"origin", header->origin}};
    for (int i = 0; i < 3 && texts[i][1]; i++)
        for (int k = 0; k < 2; k++) pack_text(&out, texts[i][k]);
    pack_text(&out, "more");
    pack_json(&out, json_boolean(more));
    pack_text(&out, "requests");
    msgpack_pack_array(&out, writer->request_count);
    put_out(stdout, writer->part.data, writer->part.size);
    writer->part.size = writer->request_count = 0;
}

/* The caller packs `extra` more pairs, then calls end_request. */
static msgpack_packer begin_request(struct writer *writer, const char *method, json_t *arguments,
                                    size_t extra) {
    msgpack_packer packer = {&writer->request, append};
    writer->request.size = 0;
    msgpack_pack_array(&packer, 2);
    pack_text(&packer, method);
    msgpack_pack_map(&packer, json_object_size(arguments) + extra);
    pack_json_pairs(&packer, arguments);
    return packer;
}

static void end_request(struct writer *writer, const json_t *name) {
    if (writer->request.size > REQUEST_SIZE_MAX)
        fail("'%s' takes %zu MiB, and a request may take 128; split it", json_string_value(name),
             (writer->request.size >> 20) + 1);
    bool full =
        writer->part.size + writer->request.size > PART_SIZE || writer->request_count == PART_REQUESTS;
    if (full && writer->request_count) send_part(writer, true);
    append(&writer->part, writer->request.data, writer->request.size);
    writer->request_count++;
}

static void pack_bin(msgpack_packer *packer, const char *key, const void *bytes, size_t size) {
    pack_text(packer, key);
    msgpack_pack_bin_with_body(packer, bytes, size);
}

static void write_mesh(struct writer *writer, struct plan_mesh *item) {
    struct mesh *mesh = &item->mesh;
    msgpack_packer packer = begin_request(writer, "mesh.put", item->arguments, item->heights.at ? 1 : 2);
    if (item->heights.at) {
        pack_bin(&packer, "heights", item->heights.at, item->heights.size);
    } else {
        float (*vertices)[3];
        size_t triangles_size = mesh->triangles.count * sizeof *mesh->triangles.at;
        if (mesh->vertices.count * sizeof *vertices + triangles_size > REQUEST_SIZE_MAX / 2)
            mesh_share_vertices(mesh);
        vertices = allocate(mesh->vertices.count, sizeof *vertices);
        for (size_t i = 0; i < mesh->vertices.count; i++)
            for (int k = 0; k < 3; k++) vertices[i][k] = (float)mesh->vertices.at[i].at[k];
        pack_bin(&packer, "vertices", vertices, mesh->vertices.count * sizeof *vertices);
        pack_bin(&packer, "triangles", mesh->triangles.at, triangles_size);
        free(vertices);
    }
    mesh_deinit(mesh);
    free(item->heights.at);
    end_request(writer, json_object_get(item->arguments, "name"));
}

static void write_put(struct writer *writer, const char *method, json_t *arguments) {
    begin_request(writer, method, arguments, 0);
    end_request(writer, json_object_get(arguments, "id"));
}

void plan_write(struct plan *plan, const struct plan_header *header) {
    struct writer writer = {.header = header};
    for (size_t i = 0; i < plan->meshes.count; i++) write_mesh(&writer, &plan->meshes.at[i]);
    for (size_t i = 0; i < plan->objects.count; i++)
        write_put(&writer, "object.put", plan->objects.at[i].arguments);
    for (size_t i = 0; i < json_array_size(plan->zones); i++)
        write_put(&writer, "zone.put", json_array_get(plan->zones, i));
    send_part(&writer, false);
    if (fflush(stdout) != 0) fail("cannot be passed on: %s", strerror(errno));
    msgpack_sbuffer_destroy(&writer.part);
    msgpack_sbuffer_destroy(&writer.request);
}
