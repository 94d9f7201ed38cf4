/* How rules reach signal handlers (src/record/unwind/rules.c), and how an unloaded module's table is taken
 * from them again (src/record/process/modules.c, src/record/sampler/slot.c). A handler must find either no rule or a
 * complete one, of the module that it sighted, and must never touch freed memory. */
#define HANDLERS 2
#define ROUNDS 2

byte key;            /* of the module that has the transient id; 0: none */
byte table_owner;    /* the module whose table is in memory; 0: freed */
byte list;           /* the block's current list; 0: none */
byte list_rule[3];   /* the rule id in each list */
byte rule_content[3];
byte handler_steps[HANDLERS];

inline learn(id, module)
{
    rule_content[id] = module;
    list_rule[id] = id;
    list = id
}

active proctype collector()
{
    byte module, i, steps;
    for (module : 1 .. 2) {
        list = 0;
        table_owner = module;
        key = module;
        learn(1, module);
        learn(2, module);

        key = 0;
#ifndef BREAK_IT
        for (i : 0 .. HANDLERS - 1) {
            steps = handler_steps[i];
            steps % 2 == 0 || handler_steps[i] != steps
        }
#endif
        table_owner = 0;
        list_rule[1] = 0;
        list_rule[2] = 0
    }
}

active [HANDLERS] proctype handler()
{
    byte round, sighted, found, id;
    for (round : 1 .. ROUNDS) {
        handler_steps[_pid - 1]++;
        select(sighted : 1 .. 2);
        if
        :: key == sighted ->
            assert(table_owner == sighted);
            found = list;
            if
            :: found ->
                id = list_rule[found];
                assert(id != 0 && rule_content[id] == sighted)
            :: else
            fi
        :: else
        fi;
        handler_steps[_pid - 1]++
    }
}
