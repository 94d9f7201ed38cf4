/* The folders of the source include one another in one direction only: that of src/CMakeLists.txt.
 */
#include "support/command.h"
#include "support/test.h"

#include <stdio.h>

#define IN_SOURCE "cd '" TEST_SOURCE_DIR "/../src' && "

static struct layer {
    char group[32];
    char folder[32];
} layers[64];
static size_t layer_count;

static const struct layer *find_layer(const char *folder)
{
    for (size_t i = 0; i < layer_count; i++) {
        if (strcmp(layers[i].folder, folder) == 0) {
            return &layers[i];
        }
    }
    return NULL;
}

static const struct layer *layer_of(const char *folder)
{
    const struct layer *layer = find_layer(folder);
    if (!layer) {
        fail_msg("%s has no place in src/CMakeLists.txt", folder);
        abort();
    }
    return layer;
}

static int read_layers(void **state)
{
    (void)state;
    const char *line = run_ok(IN_SOURCE "grep -o 'add_subdirectory(.*' CMakeLists.txt");
    for (; *line; line = strchr(line, '\n') + 1) {
        require(layer_count < COUNT_OF(layers));
        struct layer *layer = &layers[layer_count];
        require(sscanf(line, "add_subdirectory(%31[^/]/%31[^) ]", layer->group, layer->folder) ==
                2);
        assert_null(find_layer(layer->folder)); /* an include names no group */
        layer_count++;
    }
    return 0;
}

static bool may_use(const struct layer *user, const struct layer *used)
{
    /* Logs are read through the public reader API only. */
    if (strcmp(used->folder, "reader") == 0) {
        return user == used;
    }
    /* Recording and reading meet in common and in the commands alone. */
    if (strcmp(used->group, "record") == 0 && strcmp(user->group, "record") != 0) {
        return strcmp(user->folder, "cli") == 0;
    }
    return used <= user;
}

TEST(the_rule_refuses_what_it_should)
{
    assert_true(may_use(layer_of("writer"), layer_of("format")));
    assert_false(may_use(layer_of("format"), layer_of("writer")));
    assert_false(may_use(layer_of("unwind"), layer_of("sampler")));
    assert_false(may_use(layer_of("export"), layer_of("writer")));
    assert_false(may_use(layer_of("writer"), layer_of("export")));
    assert_false(may_use(layer_of("cli"), layer_of("reader")));
}

TEST(includes_point_down)
{
    const char *line = run_ok(IN_SOURCE "grep -ro --include='*.[ch]' '^# *include \"[^\"/]*/' *");
    size_t include_count = 0;
    for (; *line; line = strchr(line, '\n') + 1) {
        char user[32];
        char file[128];
        char used[32];
        require(sscanf(line, "%*[^/]/%31[^/]/%127[^:]:# include \"%31[^/]", user, file, used) == 3);
        if (!may_use(layer_of(user), layer_of(used))) {
            fail_msg("%s/%s may not include from %s", user, file, used);
        }
        include_count++;
    }
    assert_true(include_count > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rule_refuses_what_it_should),
        cmocka_unit_test(includes_point_down),
    };
    return cmocka_run_group_tests(tests, read_layers, NULL);
}
