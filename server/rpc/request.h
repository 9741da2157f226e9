/* request.h: a message's way from its bytes to its reply.
 *
 * A quick query is answered on the loop that read it. Anything else becomes a job, which may visit a pool
 * thread and then the writer, and comes back with its reply. */
#pragma once

#include "server/rpc/call.h"
#include "server/rpc/snapshots.h"

struct request {
    const struct method *method; /* nullptr if there is none of that name. */
    struct name method_name;
    uint64_t id;
    bool wants_reply;
    struct reader params; /* To the end of the message. */
    size_t size;          /* Of the params. */
};

/* Takes a message that passed the framing scan. False if it is neither a request nor a notification. */
bool request_parse(const void *message, size_t size, struct request *request);

/* Replies with an error to the start of a message, if its id can be read. */
void request_refuse(const void *start, size_t size, const struct error *err, struct buffer *out);

enum route {
    ROUTE_LOOP,   /* request_answer. */
    ROUTE_WRITER, /* Straight to the writer, behind the connection's earlier edits. */
    ROUTE_POOL,   /* job_work, with no other job of the connection under way; then the writer, if an edit. */
};

enum route request_route(const struct request *request);

static inline bool request_is_edit(const struct request *request) {
    return request->method && request->method->access == ACCESS_WRITE;
}

/* Runs a query and appends its reply. The caller has zeroed `call` once, and set its service, session,
 * scratch, reply and worlds, and has checked the session's access. False means that nothing was appended: the
 * query is `deferred` and must go to writer_submit, or else is too slow for a call that is not at leisure. */
bool request_answer(const struct request *request, struct call *call);

/* Appends an error in place of the request's reply, while its connection has no job. */
void request_deny(const struct request *request, struct call *call, const struct error *err);

/* Fails if memory is at its limit, unless the request is a small query or frees some. */
[[nodiscard]] enum status request_check_memory(const struct request *request, const struct budget *budget,
                                               struct error *err);

struct job {
    struct job *next;
    struct request request;
    struct session *session;
    void *owner;               /* For whoever made the job. */
    struct buffer message;     /* What `request` points into. */
    struct buffer reply;       /* Empty for a notification. */
    struct snapshot *snapshot; /* Pinned for a query; job_work unpins it. */
    struct built built;
    struct buffer worlds; /* In a fleet, job_work leaves here what job_name_worlds gives. */
    uint64_t started_ns;
    struct outcome outcome;
    enum { JOB_NEW, JOB_BUILT, JOB_FAILED } state;
};

/* Copies the request's bytes, unless `holder` is not nullptr: that is a buffer which has them, and is taken
 * over. nullptr means out of memory. */
struct job *job_create(const struct request *request, struct buffer *holder, struct session *session);
void job_destroy(struct job *job);

/* Frees all of a finished job but its reply, which for a large one takes too long to leave to a loop. */
void job_shed(struct job *job);

/* As request_answer. */
bool job_answer(struct job *job, const struct service *service, const struct catalog *worlds, enum view view);

/* Appends, with put_name, the worlds that the job would look at. One that is malformed or forbidden has none.
 */
void job_name_worlds(const struct job *job, const struct service *service, struct arena *scratch,
                     struct buffer *names);

/* Answers a query, or does the slow half of an edit. JOB_BUILT means that it goes on to writer_submit. */
void job_work(struct job *job, const struct service *service);

/* For the writer: runs an edit on call->draft_worlds, a later version of `published`. `call` is set up as
 * for request_answer. False means that the draft is spoilt. */
[[nodiscard]] bool job_apply(struct job *job, struct call *call, const struct catalog *published);

/* Replaces the job's reply with an error. */
void job_fail(struct job *job, const struct error *err);

/* A first-in, first-out list. A zeroed one is empty. */
struct jobs {
    struct job *first, *last;
};

static inline void jobs_append(struct jobs *jobs, struct jobs more) {
    if (!more.first) return;
    *(jobs->first ? &jobs->last->next : &jobs->first) = more.first;
    jobs->last = more.last;
}

static inline void jobs_push(struct jobs *jobs, struct job *job) {
    job->next = nullptr;
    jobs_append(jobs, (struct jobs){job, job});
}

static inline struct job *jobs_pop(struct jobs *jobs) {
    struct job *job = jobs->first;
    if (job) jobs->first = job->next;
    return job;
}
