#include "text/match.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { KEY_PATTERN_ROOM = 1024 }; /* a key has at most 255 bytes */

bool name_matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

bool name_or_number_matches(const char *pattern, const char *name, uint32_t number)
{
    char digits[sizeof "4294967295"];
    snprintf(digits, sizeof digits, "%" PRIu32, number);
    return strcmp(pattern, digits) == 0 || name_matches(pattern, name);
}

bool label_matches(const char *pattern, const char *key, const char *value)
{
    char key_pattern[KEY_PATTERN_ROOM];
    int size = (int)strcspn(pattern, "=");
    snprintf(key_pattern, sizeof key_pattern, "%.*s", size, pattern);
    return name_matches(key_pattern, key) &&
           (!pattern[size] || name_matches(pattern + size + 1, value));
}
