/* The installed man pages and bash completion. */
#include "adoption/installed.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

#define MAN "prefix/share/man"
#define AS_WORDS "tr -s ' \\t\\n' '   '"

/* Writes a page as one line of plain words. */
static void render(const char *page)
{
    skip_unless("command -v mandoc");
    run_ok("mandoc -T lint -W warning " MAN "/%s", page);
    run_ok("mandoc -T ascii -O width=1000 " MAN "/%s | sed 's/.\\x08//g' | " AS_WORDS " >page",
           page);
}

static void assert_page_has_lines_of(const char *command)
{
    run_ok("(%s) | sed -E 's/ +/ /g; s/^ | $//g' | sort -u >lines && test -s lines", command);
    assert_string_equal(
        run_ok("while read -r line; do grep -qFe \"$line\" page || echo \"$line\"; done <lines"),
        "");
}

TEST(the_programs_page_has_all_of_its_help)
{
    render("man1/prof.1");
    assert_page_has_lines_of(
        "for command in $(sed -n 's/^COMMAND(\\(.*\\))/\\1/p' " CHECKOUT
        "/src/tool/cli/commands.def); do "
        "prefix/bin/prof $command --help; done | sed -E 's/^Usage: //; /^(Options|Filters):$/d'");
}

TEST(the_libraries_pages_have_every_declaration_and_comment)
{
    static const char *const pages[][2] = {
        {"man3/libprof.3", "sed -n '1,/visibility pop/p' prefix/include/prof/prof.h >header"},
        {"man3/libprof-reader.3",
         "sed -n '1,/visibility pop/p' prefix/include/prof/reader.h >header"},
    };
    for (size_t i = 0; i < COUNT_OF(pages); i++) {
        render(pages[i][0]);
        run_ok("%s", pages[i][1]);
        assert_page_has_lines_of("grep -E '; *(/\\*.*)?$' header | grep -v '^ \\*'");
        assert_page_has_lines_of("sed -nE '/----/d; s/ ?\\*\\/$//; s/^(\\/| )\\* //p' header");
    }
}

TEST(every_function_leads_to_its_page)
{
    static const char *const libraries[] = {"libprof", "libprof-reader"};
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        assert_string_equal(
            run_ok("cd " MAN "/man3 && cat $(nm -D ../../../../" LIB "/%s.so | "
                   "sed -n 's/.* T \\([a-z_]*\\).*/\\1.3/p') >../links && sort -u ../links",
                   libraries[i]),
            i == 0 ? ".so man3/libprof.3\n" : ".so man3/libprof-reader.3\n");
    }
}

/* What bash would offer for the last of these words. */
static const char *completions(const char *words)
{
    return run_ok("bash -c '. prefix/share/bash-completion/completions/prof; "
                  "COMP_WORDS=(prof \"$@\"); COMP_CWORD=$#; compopt() { echo -n \"<$2>\"; }; "
                  "_prof prefix/bin/prof; echo -n \"${COMPREPLY[*]}\"' bash %s",
                  words);
}

TEST(bash_completes_commands_options_and_their_arguments)
{
    assert_string_equal(completions("re"), "record report");
    assert_string_equal(completions("help do"), "doctor");
    assert_string_equal(completions("report --tr"), "--tree");
    assert_string_equal(completions("export a.log --reg"), "--region");
    assert_string_equal(completions("export -f ''"),
                        "html folded pprof speedscope firefox trace callgrind");
    assert_string_equal(completions("export --format = f"), "folded firefox");
    assert_string_equal(completions("diff --format ''"), "text html");
    assert_string_equal(completions("top --view ''"), "flat tree threads regions");
    assert_string_equal(completions("report --by ''"),
                        "recording program process thread module mode state region label: time:");
    assert_string_equal(completions("report --mode ''"), "user kernel");
    assert_string_equal(completions("record --on-timeout ''"), "keep-newest pause");
    assert_string_equal(completions("record --hz ''"), "");
    assert_string_equal(completions("record --dir ''"), "<dirnames>");
    assert_string_equal(completions("report --tree ''"), "<default>");
    assert_string_equal(completions("nonsense --"), "");
}

TEST(bash_completes_the_recorded_command_as_a_command)
{
    assert_contains(completions("record --hz 100 mkdi"), "mkdir");
    assert_contains(completions("record -- mkdi"), "mkdir");
    assert_string_equal(completions("record mkdir --wa"), "<default>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_programs_page_has_all_of_its_help),
        cmocka_unit_test(the_libraries_pages_have_every_declaration_and_comment),
        cmocka_unit_test(every_function_leads_to_its_page),
        cmocka_unit_test(bash_completes_commands_options_and_their_arguments),
        cmocka_unit_test(bash_completes_the_recorded_command_as_a_command),
    };
    return cmocka_run_group_tests(tests, install_and_move, scratch_leave);
}
