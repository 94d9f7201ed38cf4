/* Finds the functions that the user means by a name. */
#ifndef PROF_CLI_FUNCTIONS_H
#define PROF_CLI_FUNCTIONS_H

#include <prof/reader.h>

enum function_match { MATCH_NONE, MATCH_PART, MATCH_WITHOUT_PARAMETERS, MATCH_EXACT };

struct function_choice {
    const char *typed;
    enum function_match match; /* the best that any function has */
};

/* Returns an exit status. If no function or several different ones fit, it says what there is. */
int function_choose(prof_profile *profile, const char *typed, struct function_choice *choice);

/* Several may be chosen: overloads, or functions of one name in different places. */
bool function_is_chosen(const struct function_choice *choice, const struct prof_function *function);

#endif
