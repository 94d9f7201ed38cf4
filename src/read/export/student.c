#include "export/student.h"

#include <math.h>

enum { BISECTIONS = 50 };

/* The chance that |t| is below sqrt(freedom) * tan(angle). For a whole number of degrees of freedom
 * that is a finite series in the powers of the cosine, which are all odd or all even. */
static double chance_within(size_t freedom, double angle)
{
    double sum = 0;
    double term = freedom % 2 ? cos(angle) : 1;
    for (size_t power = freedom % 2; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cos(angle) * cos(angle) * (double)(power + 1) / (double)(power + 2);
    }
    return freedom % 2 ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum;
}

double student_critical_value(size_t freedom, double chance)
{
    double low = 0;
    double high = M_PI_2;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        *(1 - chance_within(freedom, middle) > chance ? &low : &high) = middle;
    }
    return sqrt((double)freedom) * tan(high);
}
