/* Leaves the host room under its limits on processes and threads, which count ours too: the user's
 * (ulimit -u) and those of its control groups. A recording needs three threads or more in each
 * process, so without this a server that forks would meet its limit four times as soon. */
#ifndef PROF_PRELOAD_TASK_ROOM_H
#define PROF_PRELOAD_TASK_ROOM_H

#include <stdbool.h>
#include <sys/resource.h>

struct task_room {
    bool is_lowered;
    struct rlimit limit;
};

/* Whether the groups' limits are so high that the host's reserve can take the starters of cold
 * processes. `prof record` finds that out once, so that those need not. */
bool task_room_groups_are_large(void);

/* Whether no limit is near. */
bool task_room_is_ample(bool are_groups_large);

/* Returns false if our threads would eat into the host's reserve. Only the kernel can count the
 * user's tasks, so that limit is lowered by the reserve, and the threads then fail to start. It is
 * for a process that has just begun, and must be followed by task_room_give_back. The command
 * itself leaves only half the reserve, as it is what the user most wants to see. */
bool task_room_set_aside(struct task_room *room, bool is_command);
void task_room_give_back(const struct task_room *room);

#endif
