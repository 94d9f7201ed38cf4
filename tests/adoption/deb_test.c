/* The Debian package, installed with apt. That happens behind overlays in a mount namespace of this
 * process's own, so the machine stays as it was however the test ends. */
#include "adoption/installed.h"
#include "support/command.h"
#include "support/scratch.h"
#include "support/test.h"

#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>

#define APT                                                                                        \
    "DEBIAN_FRONTEND=noninteractive apt-get -y --no-install-recommends "                           \
    "-o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts=/dev/null "

/* The changes go to a tmpfs, since not every file system can take an overlay's. */
static bool shield_the_machine(void)
{
    return unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           run("mkdir layers && mount -t tmpfs tmpfs layers && for dir in /etc /usr /var; do "
               "top=$PWD/layers$dir && mkdir -p $top/upper $top/work && "
               "mount -t overlay overlay -o lowerdir=$dir,upperdir=$top/upper,workdir=$top/work "
               "$dir "
               "|| exit; done")
                   ->status == 0;
}

TEST(apt_installs_it_and_users_need_no_paths)
{
    run_ok(CPACK_PROGRAM " --config " TEST_BINARY_DIR "/../CPackConfig.cmake -B \"$PWD\"");
    const char *depends = run_ok("dpkg-deb -f libprof_*.deb Depends");
    assert_contains(depends, "libunwind8");
    assert_contains(depends, "libc6");
    run_ok("rm -f /var/lib/man-db/auto-update"); /* indexing every page would take long */
    run_ok(APT "install ./libprof_*.deb");

    run_ok("/usr/bin/prof record " BUSY_PROGRAM);
    assert_contains(run_ok("/usr/bin/prof report prof.log"), "hot_abrupt_exit");
    run_ok("cc " USERS "/main_job.c -o user $(pkg-config --cflags --libs prof prof-reader)");
    assert_contains(run_ok("./user"), "user_work");
    run_ok(CMAKE_PROGRAM " -S " USERS " -B build && " CMAKE_PROGRAM " --build build");
    assert_contains(run_ok("build/shared_user"), "user_work");
    assert_contains(run_ok("build/static_user"), "user_work");

    run_ok(APT "purge libprof");
    run_ok("test ! -e /usr/bin/prof && test ! -e /usr/include/prof");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(apt_installs_it_and_users_need_no_paths)};
    void *scratch = NULL;
    require(scratch_enter(&scratch) == 0);
    int status = EXIT_SKIPPED;
    if (run("apt-get --version && dpkg-shlibdeps --version && file --version")->status != 0) {
        puts("SKIPPED: this needs apt, dpkg-dev and file");
    } else if (!shield_the_machine()) {
        puts("SKIPPED: this needs root, to mount overlays in a mount namespace");
    } else {
        status = cmocka_run_group_tests(tests, NULL, NULL);
    }
    umount2("layers", MNT_DETACH);
    scratch_leave(&scratch);
    return status;
}
