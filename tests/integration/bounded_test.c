/* Ever-new stacks, threads, labels and modules must not make the recorder grow. An argument gives
 * the seconds; the default is 6. */
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"
#include "support/work.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <prof/prof.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

DEFINE_WORK(some_work)

struct usage {
    long resident_kb;
    long timers;
    long descriptors;
};

static time_t seconds = 6;
static char *plugin;
static size_t plugin_size;

static void branch_left(unsigned *seed, int depth);

__attribute__((noinline)) static void branch_right(unsigned *seed, int depth)
{
    depth ? (rand_r(seed) % 2 ? branch_left : branch_right)(seed, depth - 1) : some_work(0.1);
    __asm__ volatile("# right");
}

__attribute__((noinline)) static void branch_left(unsigned *seed, int depth)
{
    depth ? (rand_r(seed) % 2 ? branch_left : branch_right)(seed, depth - 1) : some_work(0.1);
    __asm__ volatile("# left");
}

static void *make_new_stacks(void *seed)
{
    for (int i = 0; i < 100; i++) {
        char id[64];
        snprintf(id, sizeof id, "request %d %d", rand_r(seed), rand_r(seed));
        prof_label_set("id", id);
        branch_left(seed, 100);
    }
    return NULL;
}

/* The ELF header's flags mean nothing on this CPU type, and make each copy another module. */
static void run_new_module(unsigned number)
{
    memcpy(plugin + 48, &number, sizeof number);
    write_file("plugin.so", plugin, plugin_size);
    void *handle = dlopen("./plugin.so", RTLD_NOW);
    require(handle);
    int (*run_plugin)(void) = (int (*)(void))dlsym(handle, "hot_plugin_a");
    assert_int_equal(run_plugin(), 'a');
    dlclose(handle);
    unlink("plugin.so");
}

static long number_from(const char *command)
{
    return atol(run_ok("cd /proc/%d && %s", getpid(), command));
}

static void keep_highest(long *highest, long value)
{
    *highest = value > *highest ? value : *highest;
}

/* The tables fill and are emptied again, so it is the peaks that must stay level. */
static struct usage peak_usage_for(time_t duration)
{
    static unsigned seed = 1;
    static unsigned modules;
    struct usage peak = {0};
    for (time_t end = time(NULL) + duration; time(NULL) < end;) {
        for (int i = 0; i < 10; i++) {
            pthread_t thread = spawn(make_new_stacks, &(unsigned){(unsigned)rand_r(&seed)});
            make_new_stacks(&seed);
            join(thread);
            run_new_module(++modules);
        }
        keep_highest(&peak.resident_kb, number_from("awk '/RssAnon/ {print $2}' status"));
        keep_highest(&peak.timers, number_from("cat timers | awk '/^ID/ {n++} END {print n}'"));
        keep_highest(&peak.descriptors, number_from("ls task/*/fd 2>/dev/null | wc -l"));
    }
    print_message("%u modules: %ld kB, %ld timers, %ld descriptors\n", modules, peak.resident_kb,
                  peak.timers, peak.descriptors);
    return peak;
}

static uint64_t samples_of(int fd)
{
    struct prof_recording_stats stats = PROF_STATS_INIT;
    assert_int_equal(prof_fd_stats(fd, &stats), 0);
    return stats.samples;
}

TEST(the_recorder_stays_flat)
{
    plugin = read_file(TEST_BINARY_DIR "/hosts/programs/plugin_a.so", &plugin_size);
    int fd = open("/dev/null", O_WRONLY);
    assert_int_equal(
        prof_enable(fd, &(struct prof_options){sizeof(struct prof_options), .hz = 10000}), 0);
    struct usage first = peak_usage_for(seconds / 2);
    uint64_t early_samples = samples_of(fd);
    struct usage second = peak_usage_for(seconds / 2);
    assert_true(early_samples > 0 && samples_of(fd) > early_samples);
    assert_int_equal(prof_disable(fd), 0);
    close(fd);
    free(plugin);
    /* The slack is one table that doubles, and one batch of modules that waits to be swept. */
    assert_true(second.resident_kb < first.resident_kb + 4096);
    assert_true(second.resident_kb < 20 * 1024);
    assert_in_range(second.timers, 1, 15);
    assert_true(second.descriptors < first.descriptors + 40);
}

TEST(a_million_request_ids_take_no_memory)
{
    prof_label_set("id", "first");
    long before = number_from("awk '/RssAnon/ {print $2}' status");
    for (int i = 0; i < 1000000; i++) {
        char id[16];
        snprintf(id, sizeof id, "%d", i);
        assert_int_equal(prof_label_set("id", id), 0);
    }
    assert_true(number_from("awk '/RssAnon/ {print $2}' status") < before + 256);
}

int main(int argc, char **argv)
{
    seconds = argc > 1 ? atoi(argv[1]) : seconds;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_million_request_ids_take_no_memory),
        cmocka_unit_test(the_recorder_stays_flat),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
