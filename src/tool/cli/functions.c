#include "cli/functions.h"

#include "command/message.h"
#include "command/names.h"
#include "command/suggest.h"
#include "format/format.h"
#include "text/short_name.h"

#include <stdio.h>
#include <string.h>

enum { MAX_LISTED = 8, MAX_LISTED_NAME = 80 };

static enum function_match match_of_name(const char *typed, const char *name)
{
    char room[SHORT_NAME_ROOM];
    const char *shown = short_name(name, NULL, room);
    if (strcmp(name, typed) == 0 || strcmp(shown, typed) == 0 ||
        strcmp(name_as_shown(name), typed) == 0) {
        return MATCH_EXACT;
    }
    const char *found = strstr(shown, typed);
    if (!found) {
        return strstr(name, typed) ? MATCH_PART : MATCH_NONE;
    }
    bool starts_name = found == shown || found[-1] == ' ' || found[-1] == ':';
    char after = found[strlen(typed)];
    return starts_name && (after == '(' || after == '<') ? MATCH_WITHOUT_PARAMETERS : MATCH_PART;
}

static enum function_match match_of(const char *typed, const struct prof_function *function)
{
    enum function_match best =
        strcmp(function->symbol, typed) == 0 ? MATCH_EXACT : match_of_name(typed, function->name);
    for (const char *next = function->other_names, *end; (end = strchr(next, '\n'));
         next = end + 1) {
        char name[FORMAT_MAX_STRING];
        snprintf(name, sizeof name, "%.*s", (int)(end - next), next);
        enum function_match match = match_of_name(typed, name);
        best = match > best ? match : best;
    }
    return best;
}

bool function_is_chosen(const struct function_choice *choice, const struct prof_function *function)
{
    return match_of(choice->typed, function) == choice->match;
}

/* With no match at all, every function is "chosen", and so the hottest are listed. */
static int refuse_choice(const struct prof_node *flat, const struct function_choice *choice)
{
    char names[MAX_LISTED * (MAX_LISTED_NAME + sizeof ", ") + sizeof ", ..."] = "";
    size_t size = 0;
    size_t count = 0;
    struct suggestion suggestion = {.typed = choice->typed};
    for (const struct prof_node *row = flat->first_child; row; row = row->next) {
        suggestion_consider(&suggestion, row->function->name);
        if (function_is_chosen(choice, row->function) && count++ <= MAX_LISTED) {
            size +=
                (size_t)snprintf(names + size, sizeof names - size, "%s%.*s", size ? ", " : "",
                                 MAX_LISTED_NAME, count > MAX_LISTED ? "..." : row->function->name);
        }
    }
    if (choice->match == MATCH_PART) {
        return fail_with("'%s' is part of several names: %s", choice->typed, names);
    }
    if (suggestion.best) {
        return fail_with("no sampled function is named '%s'; did you mean '%s'?", choice->typed,
                         suggestion.best);
    }
    return fail_with("no sampled function is named '%s'; %s%s", choice->typed,
                     count ? "the hottest are: " : "there are no samples", names);
}

/* The symbol of a part, such as work.cold, stands for its function. */
static const char *whole_of_part(const prof_profile *profile, const char *typed)
{
    const struct prof_stack *leaf;
    for (size_t i = 0; strchr(typed, '.') && (leaf = prof_profile_stack(profile, i, NULL)); i++) {
        for (const struct prof_stack *stack = leaf; stack; stack = stack->caller) {
            if (strcmp(stack->frame->symbol, typed) == 0) {
                return stack->frame->function->symbol;
            }
        }
    }
    return typed;
}

int function_choose(prof_profile *profile, const char *typed, struct function_choice *choice)
{
    const struct prof_node *flat;
    if (prof_profile_view(profile, PROF_VIEW_FLAT, &flat) < 0) {
        return fail_reading();
    }
    typed = whole_of_part(profile, typed);
    *choice = (struct function_choice){typed, MATCH_NONE};
    const char *first_name = "";
    bool is_ambiguous = false;
    for (const struct prof_node *row = flat->first_child; row; row = row->next) {
        enum function_match match = match_of(typed, row->function);
        if (match > choice->match) {
            choice->match = match;
            first_name = row->function->name;
        } else if (match == MATCH_PART && strcmp(row->function->name, first_name) != 0) {
            is_ambiguous = true;
        }
    }
    bool is_clear = choice->match > MATCH_PART || (choice->match == MATCH_PART && !is_ambiguous);
    return is_clear ? STATUS_DONE : refuse_choice(flat, choice);
}
