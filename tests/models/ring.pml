/* src/common/base/ring.c, one shared access at a time, on a buffer of four words. An entry is a prefix and
 * up to two words. The consumer must get every committed entry, whole and in order. */
#define CAPACITY 4
#define ENTRIES 6
#define GO_TO_START 0
#define SCRIBBLE 99
#define next_start(position) (((position) + CAPACITY - 1) / CAPACITY * CAPACITY)
#define at(position) buffer[(position) % CAPACITY]

byte buffer[CAPACITY];
byte head, tail, restart;

inline load_oldest(oldest, other)
{
    oldest = tail;
#ifndef BREAK_IT
    other = restart;
#endif
    oldest = (oldest > other -> oldest : other)
}

active proctype producer()
{
    byte number = 1, own_head, oldest, other, start, needed, used;
    do
    :: number > ENTRIES -> break
    :: number <= ENTRIES ->
        select(needed : 2 .. 3);
        own_head = head;
        load_oldest(oldest, other);
        if
        :: oldest >= own_head -> own_head = next_start(own_head); oldest = own_head; restart = own_head
        :: else
        fi;
        start = (needed > CAPACITY - own_head % CAPACITY -> next_start(own_head) : own_head);
        if
        :: start + needed - oldest > CAPACITY -> skip /* full */
        :: else ->
            if
            :: start != own_head -> at(own_head) = GO_TO_START
            :: else
            fi;
            at(start + needed - 1) = SCRIBBLE; /* all that is reserved may be written to */
            if
            :: skip /* the reservation is given up */
            :: select(used : 2 .. needed);
                at(start + 1) = number;
                at(start + used - 1) = number;
                at(start) = used;
                head = start + used;
                number++
            fi
        fi
    od
}

active proctype consumer()
{
    byte number = 1, seen_head, position, other, size;
    do
    :: number > ENTRIES -> break
    :: number <= ENTRIES ->
        seen_head = head;
        load_oldest(position, other);
        if
        :: position >= seen_head -> skip /* empty */
        :: else ->
            if
            :: at(position) == GO_TO_START -> position = next_start(position)
            :: else
            fi;
            size = at(position);
            assert(size == 2 || size == 3);
            assert(at(position + 1) == number);
            assert(at(position + size - 1) == number);
            tail = position + size;
            number++
        fi
    od
}
