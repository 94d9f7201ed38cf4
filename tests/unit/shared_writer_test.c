/* A shared writer that is stuck in a write, as on a file system that has hung. */
#include "support/scratch.h"
#include "support/test.h"
#include "writer/shared_writer.h"

#include <fcntl.h>
#include <semaphore.h>

struct fake_output {
    struct output output;
    struct destination destination;
    struct writer_member member;
    sem_t has_begun;
    sem_t may_end;
};

static enum writing_state write_when_allowed(struct output *output, int *result)
{
    struct fake_output *self = (struct fake_output *)output;
    sem_post(&self->has_begun);
    while (sem_wait(&self->may_end) != 0) {
    }
    *result = (int)destination_write(&self->destination, (const uint8_t *)"abc", 3);
    return WRITING_DONE;
}

/* Returns once the writer is in its write. The host's descriptor is closed before that. */
static struct fake_output *begin_writing(int fd)
{
    struct fake_output *self = output_create(NULL, sizeof *self, 64);
    require(self && destination_borrow(&self->destination, fd) == 0);
    sem_init(&self->has_begun, 0, 0);
    sem_init(&self->may_end, 0, 0);
    self->member = (struct writer_member){
        .output = &self->output, .destination = &self->destination, .write = write_when_allowed};
    assert_int_equal(shared_writer_join(&self->member), 0);
    close(fd);
    shared_writer_wake(&self->member, false);
    while (sem_wait(&self->has_begun) != 0) {
    }
    return self;
}

static void end_writing(struct fake_output *self)
{
    sem_post(&self->may_end);
    assert_int_equal(output_await_done(&self->output), 3);
}

TEST(a_writer_that_hangs_holds_up_no_new_output)
{
    int ends[2];
    require(pipe(ends) == 0);
    struct fake_output *hung = begin_writing(creat("hung", 0600));
    end_writing(begin_writing(ends[1]));
    end_writing(begin_writing(creat("first", 0600)));
    end_writing(begin_writing(creat("second", 0600)));
    end_writing(hung);
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_writer_that_hangs_holds_up_no_new_output),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
