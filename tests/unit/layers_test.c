/* The folders of the source include one another in one direction only. */
#include "support/command.h"
#include "support/test.h"

#include <stdio.h>

#define SOURCE_DIR TEST_SOURCE_DIR "/../src"

enum side { SHARED, RECORDING, READING, PROGRAM };

static const struct layer {
    const char *folder;
    enum side side;
} layers[] = {
    {"base", SHARED},        {"format", SHARED},      {"unwind", RECORDING}, {"sampler", RECORDING},
    {"process", RECORDING},  {"runtimes", RECORDING}, {"stacks", RECORDING}, {"writer", RECORDING},
    {"recorder", RECORDING}, {"preload", RECORDING},  {"text", READING},     {"reader", READING},
    {"export", READING},     {"command", READING},    {"serve", READING},    {"live", READING},
    {"cli", PROGRAM},
};

static const struct layer *layer_of(const char *folder)
{
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        if (strcmp(layers[i].folder, folder) == 0) {
            return &layers[i];
        }
    }
    fail_msg("src/%s has no place among the layers", folder);
    abort();
}

static bool may_use(const struct layer *user, const struct layer *used)
{
    /* The program reads logs through the public reader API only. */
    if (strcmp(used->folder, "reader") == 0) {
        return user == used;
    }
    return used <= user &&
           (used->side == user->side || used->side == SHARED || user->side == PROGRAM);
}

TEST(includes_point_down)
{
    const char *line =
        run_ok("cd '%s' && grep -ro --include='*.[ch]' '^#include \"[a-z]*/' * | cut -d/ -f2-",
               SOURCE_DIR);
    size_t include_count = 0;
    for (; *line; line = strchr(line, '\n') + 1) {
        char user[32];
        char file[128];
        char used[32];
        assert_int_equal(sscanf(line, "%31[^/]/%127[^:]:#include \"%31[^/]", user, file, used), 3);
        if (!may_use(layer_of(user), layer_of(used))) {
            fail_msg("src/%s/%s may not include from src/%s", user, file, used);
        }
        include_count++;
    }
    assert_true(include_count > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(includes_point_down)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
