/* Regions tell apart the phases of a frame, though all run the same code and each is far shorter
 * than a sampling period. Then try: prof report --by region prof.log */
#include <prof/prof.h>

#include <fcntl.h>
#include <stdio.h>

static volatile unsigned long sink;

static void compute(unsigned long steps)
{
    for (unsigned long i = 0; i < steps; i++) {
        sink = sink * 31 + i;
    }
}

static void draw(void)
{
    PROF_REGION("draw"); /* ends with this block */
    compute(100000);
    prof_region_begin("shadows");
    compute(200000);
    prof_region_end();
}

int main(int argc, char **argv)
{
    int log = open(argc > 1 ? argv[1] : "prof.log", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    if (prof_enable(log, NULL) < 0) {
        fprintf(stderr, "%s\n", prof_last_error());
        return 1;
    }
    for (int frame = 0; frame < 1000; frame++) {
        prof_region_begin("physics");
        compute(100000);
        prof_region_end();
        draw();

        prof_pause(); /* this is of no interest, and will not be in the profile */
        compute(50000);
        prof_resume();
    }
    return prof_disable(log) < 0;
}
