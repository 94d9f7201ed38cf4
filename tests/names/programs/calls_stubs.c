/* Calls through every kind of PLT stub. */
void called(void);
void called_and_pointed_to(void);
/* NOLINTNEXTLINE(clang-diagnostic-unknown-attributes): gcc builds this */
__attribute__((noplt)) void called_without_stub(void);

static void implementation(void)
{
}

static void (*resolve_indirect_function(void))(void)
{
    return implementation;
}

__attribute__((ifunc("resolve_indirect_function"), visibility("hidden"))) void indirect(void);

/* Its code is just like a stub's. */
__attribute__((noinline)) static void look_alike(void)
{
    called_without_stub();
}

void (*volatile pointer)(void);

int main(void)
{
    called();
    called_and_pointed_to();
    pointer = called_and_pointed_to;
    indirect();
    look_alike();
    return 0;
}
