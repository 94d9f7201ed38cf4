#include "writer/shared_writer.h"

#include "base/memory.h"
#include "base/number_map.h"
#include "base/own_thread.h"

#include <errno.h>
#include <pthread.h>

/* The longest that a host's thread waits for a writer, whose file system may have hung. */
#define ANSWER_TIMEOUT_NS (100 * NS_PER_MS)

struct shared_writer {
    struct shared_writer *next; /* the newer come first */
    bool is_for_files;
    dev_t device;
    struct wakeup work;

    /* Guarded by the lock. */
    size_t member_count;
    struct writer_member *awaited; /* each of these four is a list */
    struct writer_member *turn;
    struct writer_member *blocked;
    struct writer_member *due;
    struct writer_member *offer; /* until the writer has answered, or the offer is withdrawn */
    bool is_late;                /* it has missed an offer, and not been heard of since */

    /* For the writer alone. */
    struct writer_member *founder;
    bool takes_members;
    uint64_t retry_at_ns;
    struct number_map sockets; /* by inode: turns at one socket need a table each */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct shared_writer *writers; /* guarded by the lock */
static struct wakeup answers;

static void remove_from_list(struct writer_member *member)
{
    if (member->link) {
        *member->link = member->next;
        if (member->next) {
            member->next->link = member->link;
        }
        member->link = NULL;
    }
}

static void move_to(struct writer_member **list, struct writer_member *member)
{
    remove_from_list(member);
    member->next = *list;
    member->link = list;
    if (member->next) {
        member->next->link = &member->next;
    }
    *list = member;
}

static bool claim_socket(struct shared_writer *writer, const struct destination *destination)
{
    return destination->kind != DESTINATION_SOCKET ||
           (!number_map_get(&writer->sockets, destination->fd.inode) &&
            number_map_put(&writer->sockets, destination->fd.inode, true));
}

static void release_socket(struct shared_writer *writer, const struct destination *destination)
{
    if (destination->kind == DESTINATION_SOCKET) {
        number_map_remove(&writer->sockets, destination->fd.inode);
    }
}

/* Under the lock, so that the offer cannot be withdrawn meanwhile. None of this waits. */
static void answer_offer(struct shared_writer *writer)
{
    struct writer_member *member = writer->offer;
    writer->is_late = false;
    if (!member) {
        return;
    }
    if (writer->takes_members && claim_socket(writer, member->destination)) {
        if (destination_fetch(member->destination)) {
            member->writer = writer;
            writer->member_count++;
        } else {
            release_socket(writer, member->destination);
        }
    }
    writer->offer = NULL;
    wakeup_send(&answers);
}

/* Lets go of the lock meanwhile. The member may be freed once it is done. */
static void serve(struct shared_writer *writer, struct writer_member *member)
{
    int result = 0;
    remove_from_list(member);
    pthread_mutex_unlock(&lock);
    enum writing_state state = member->write(member->output, &result);
    pthread_mutex_lock(&lock);
    if (state == WRITING_IDLE || member->link) {
        return;
    }
    if (state == WRITING_BLOCKED) {
        move_to(&writer->blocked, member);
        return;
    }
    member->writer = NULL;
    writer->member_count--;
    pthread_mutex_unlock(&lock);
    release_socket(writer, member->destination);
    destination_close(member->destination);
    output_mark_done(member->output, result);
    pthread_mutex_lock(&lock);
}

/* Those that join the list meanwhile wait for the next turn, so that none can starve. */
static void serve_all(struct shared_writer *writer, struct writer_member **list)
{
    writer->turn = *list;
    *list = NULL;
    if (writer->turn) {
        writer->turn->link = &writer->turn;
    }
    while (writer->awaited || writer->turn) {
        serve(writer, writer->awaited ? writer->awaited : writer->turn);
        answer_offer(writer);
    }
}

static void retire(struct shared_writer *writer)
{
    struct shared_writer **link = &writers;
    while (*link != writer) {
        link = &(*link)->next;
    }
    *link = writer->next;
    number_map_clear(&writer->sockets);
    memory_free(writer, sizeof *writer);
}

static void run_shared_writer(void *argument, struct own_fd copy)
{
    struct shared_writer *writer = argument;
    struct destination *first = writer->founder->destination;
    destination_adopt(first, copy);
    writer->takes_members = own_table_is_private() && destination_keep_from_waiting(first) &&
                            claim_socket(writer, first);
    pthread_mutex_lock(&lock);
    for (;;) {
        uint32_t seen = wakeup_count(&writer->work);
        answer_offer(writer);
        if (writer->blocked && clock_now() >= writer->retry_at_ns) {
            serve_all(writer, &writer->blocked);
            writer->retry_at_ns = clock_now() + ns_of_ms(RETRY_WRITING_MS);
        }
        serve_all(writer, &writer->due);
        if (writer->member_count == 0) {
            break;
        }
        uint64_t deadline_ns = writer->blocked ? writer->retry_at_ns : NEVER;
        pthread_mutex_unlock(&lock);
        wakeup_await(&writer->work, seen, deadline_ns);
        pthread_mutex_lock(&lock);
    }
    retire(writer);
    pthread_mutex_unlock(&lock);
}

static bool suits(const struct shared_writer *writer, const struct destination *destination)
{
    return destination->kind == DESTINATION_FILE
               ? writer->is_for_files && writer->device == destination->fd.device
               : !writer->is_for_files;
}

static struct shared_writer *newest_for(const struct destination *destination)
{
    struct shared_writer *writer = writers;
    while (writer && !suits(writer, destination)) {
        writer = writer->next;
    }
    return writer;
}

/* The writer may retire as soon as it has answered, so it is found anew after each wait. */
static bool offer(struct writer_member *member)
{
    uint64_t deadline_ns = clock_now() + ANSWER_TIMEOUT_NS;
    pthread_mutex_lock(&lock);
    struct shared_writer *writer = newest_for(member->destination);
    if (writer && !writer->is_late) {
        writer->offer = member;
        wakeup_send(&writer->work);
    }
    while (writer && writer->offer == member) {
        if (clock_now() >= deadline_ns) {
            writer->offer = NULL;
            writer->is_late = true;
            break;
        }
        uint32_t seen = wakeup_count(&answers);
        pthread_mutex_unlock(&lock);
        wakeup_await(&answers, seen, deadline_ns);
        pthread_mutex_lock(&lock);
        writer = newest_for(member->destination);
    }
    bool is_taken = member->writer != NULL;
    pthread_mutex_unlock(&lock);
    return is_taken;
}

int shared_writer_join(struct writer_member *member)
{
    if (offer(member)) {
        return 0;
    }
    struct shared_writer *writer = memory_alloc(sizeof *writer);
    int result = writer ? own_thread_reserve() : -ENOMEM;
    if (result != 0) {
        memory_free(writer, sizeof *writer);
        return result;
    }
    const struct destination *destination = member->destination;
    pthread_mutex_lock(&lock);
    *writer = (struct shared_writer){
        .next = writers,
        .is_for_files = destination->kind == DESTINATION_FILE,
        .device = destination->fd.device,
        .member_count = 1,
        .founder = member,
    };
    writers = member->writer = writer;
    pthread_mutex_unlock(&lock);
    own_thread_start_reserved("prof-writer", destination->fd.number, run_shared_writer, writer);
    return 0;
}

void shared_writer_wake(struct writer_member *member, bool is_awaited)
{
    pthread_mutex_lock(&lock);
    struct shared_writer *writer = member->writer;
    if (writer && (is_awaited || !member->link)) {
        struct writer_member **list = is_awaited ? &writer->awaited : &writer->due;
        move_to(list, member);
        if (!member->next) { /* or else it has been woken for that one */
            wakeup_send(&writer->work);
        }
    }
    pthread_mutex_unlock(&lock);
}

void shared_writers_reset_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    writers = NULL;
}
