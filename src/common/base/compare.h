/* Orders for qsort. */
#ifndef PROF_BASE_COMPARE_H
#define PROF_BASE_COMPARE_H

/* As qsort wants it: negative if `a` is the smaller. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The first of two orders that is no tie. */
static inline int then_by(int order, int next_order)
{
    return order ? order : next_order;
}

#endif
