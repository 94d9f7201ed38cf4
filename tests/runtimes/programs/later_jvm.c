/* An agent that makes its JVM claim a version that does not exist yet. */
#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

struct field {
    const char *type;
    const char *name;
    const char *field_type;
    int32_t is_static;
    uint64_t offset;
    int *address;
};

int Agent_OnLoad(void);

int Agent_OnLoad(void)
{
    struct field **fields = dlsym(RTLD_DEFAULT, "gHotSpotVMStructs");
    for (struct field *field = fields ? *fields : NULL; field && field->type; field++) {
        if (strcmp(field->name, "_vm_major_version") == 0) {
            *field->address = 99;
            return 0;
        }
    }
    return 1;
}
