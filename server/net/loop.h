/* loop.h: a thread that serves its share of the connections. */
#pragma once

#include "server/net/connection.h"

struct loop;

/* Starts the thread, which reads snapshots as reader number `index`. nullptr if that fails. */
struct loop *loop_create(struct service *service, unsigned index);

/* Takes over the arrival. Any thread may call it until loop_stop; false means that it was closed. */
bool loop_adopt(struct loop *loop, struct arrival arrival);

/* Any thread may ask these. */
size_t loop_connection_count(const struct loop *loop);
const struct counters *loop_counters(const struct loop *loop);
bool loop_is_stuck(const struct loop *loop);

/* The writer's `finished`: takes each job back to the loop of its connection. */
jobs_handler loop_deliver;

/* Has the loop answer what has arrived, and close its connections. The writer must go on meanwhile. */
void loop_stop(struct loop *loop);
void loop_join(struct loop *loop);    /* Waits for that. */
void loop_destroy(struct loop *loop); /* After the writer has stopped. */
