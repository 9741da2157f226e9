/* floor: the latency that this machine allows any server under the load of `live latency`.
 *
 * There is no daemon. One thread echoes 20,000 bytes a second over loopback, while one spins, as if it built
 * a mesh, and one syncs a file in $TMPDIR, as a store must for 2,000 edits a second. They are scheduled as
 * the daemon's are. */
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "server/base/priority.h"
#include "server/net/listener.h"
#include "tests/support/rig.h"
#include "tests/support/scene.h"

enum { RATE = 20000, COUNT = 5 * RATE, EDIT_RATE = 2000, COMMIT_BYTES = 16 << 10, LOG_COMMITS = 128 };

static _Atomic bool done;

static void *echo(void *listener) {
    priority_prompt();
    int socket = listener_accept(listener);
    assert_true(socket >= 0);
    char bytes[4096];
    for (ssize_t size; (size = recv(socket, bytes, sizeof bytes, 0)) > 0;)
        assert_int_equal(send(socket, bytes, size, 0), size);
    close(socket);
    return nullptr;
}

static void spare_core() {
    uint64_t now_ns = (uint64_t)(now_s() * 1e9);
    priority_note_query(now_ns);
    priority_spare_core(now_ns);
}

static void *spin(void *) {
    priority_background();
    spare_core();
    while (!done) continue;
    return nullptr;
}

static void *commit(void *) {
    spare_core();
    char *folder = folder_create();
    FILE *log = open_in_folder(folder, "log", "w");
    static const char pages[COMMIT_BYTES];
    for (off_t count = 0; !done; count++) {
        assert_int_equal(pwrite(fileno(log), pages, COMMIT_BYTES, count % LOG_COMMITS * COMMIT_BYTES),
                         COMMIT_BYTES);
        assert_int_equal(fdatasync(fileno(log)), 0);
        usleep((useconds_t)((1 - fmod(now_s() * EDIT_RATE, 1)) * 1e6 / EDIT_RATE)); /* Until the next edit. */
    }
    fclose(log);
    folder_remove(folder);
    return nullptr;
}

/* The 99th percentile in milliseconds, counted from when each byte was due. */
static double time_echoes(int socket) {
    static double latencies[COUNT];
    static char bytes[COUNT];
    double start = now_s();
    for (size_t sent = 0, received = 0; received < COUNT;) {
        struct pollfd event = {socket, POLLIN, 0};
        ppoll(&event, 1, &(struct timespec){.tv_nsec = 50 * 1000}, nullptr);
        ssize_t size = event.revents ? recv(socket, bytes, sizeof bytes, 0) : 0;
        assert_true(size > 0 || !event.revents);
        double elapsed = now_s() - start;
        for (; size > 0; size--, received++) latencies[received] = elapsed - (double)received / RATE;
        size_t due = (size_t)least(elapsed * RATE + 1, COUNT);
        if (due > sent) assert_int_equal(send(socket, bytes, due - sent, 0), due - sent);
        sent = due;
    }
    return percentile(latencies, COUNT, 99) * 1e3;
}

static void measure(const char *what, bool syncing) {
    struct listener listener;
    struct error err;
    must(listener_init(&listener, "", "127.0.0.1:0", false, &err), &err);
    struct peer *client =
        peer_open(&(struct daemon){.port = (int)strtol(strchr(listener.address, ':') + 1, nullptr, 10)});
    done = false;
    void *(*const jobs[])(void *) = {echo, spin, commit};
    pthread_t threads[3];
    int count = syncing ? 3 : 2;
    for (int i = 0; i < count; i++)
        assert_int_equal(pthread_create(&threads[i], nullptr, jobs[i], &listener), 0);
    note(what, time_echoes(peer_socket(client)), "ms");
    done = true;
    peer_close(client);
    for (int i = 0; i < count; i++) pthread_join(threads[i], nullptr);
    close(listener.socket);
}

int main() {
    setenv("CMOCKA_TEST_ABORT", "1", 1); /* Outside a test, cmocka otherwise fails without a word. */
    priority_prompt();
    measure("a bare echo's p99 at 20,000/s, beside a busy thread", false);
    measure("  and beside a thread that syncs", true);
}
