#include "runtimes/hotspot_layout.h"

#include "process/subject.h"

#include <string.h>

enum { LONGEST_NAME = 40, MOST_ENTRIES = 8192 };

/* An item may have moved between versions. One with no field is the size of its struct. */
static const struct wanted {
    enum hotspot_item item;
    char type[24];
    char field[28];
} wanted[] = {
    {MAJOR_VERSION, "Abstract_VM_Version", "_vm_major_version"},
    {CODE_HEAPS, "CodeCache", "_heaps"},
    {CALL_STUB_RETURN, "StubRoutines", "_call_stub_return_address"},
    {ARRAY_LENGTH, "GenericGrowableArray", "_len"},
    {ARRAY_LENGTH, "GrowableArrayBase", "_len"},
    {ARRAY_DATA, "GrowableArray<int>", "_data"},
    {HEAP_MEMORY, "CodeHeap", "_memory"},
    {HEAP_SEGMENT_MAP, "CodeHeap", "_segmap"},
    {HEAP_SEGMENT_BITS, "CodeHeap", "_log2_segment_size"},
    {SPACE_LOW, "VirtualSpace", "_low_boundary"},
    {SPACE_HIGH, "VirtualSpace", "_high_boundary"},
    {BLOCK_HEADER_SIZE, "HeapBlock", ""},
    {BLOB_NAME, "CodeBlob", "_name"},
    {BLOB_FRAME_SIZE, "CodeBlob", "_frame_size"},
    {BLOB_FRAME_COMPLETE, "CodeBlob", "_frame_complete_offset"},
    {COMPILED_METHOD, "CompiledMethod", "_method"},
    {COMPILED_METHOD, "nmethod", "_method"},
    {COMPILED_ID, "nmethod", "_compile_id"},
    {METHOD_CONSTANT_PART, "Method", "_constMethod"},
    {METHOD_POOL, "ConstMethod", "_constants"},
    {METHOD_NAME_INDEX, "ConstMethod", "_name_index"},
    {POOL_HOLDER, "ConstantPool", "_pool_holder"},
    {POOL_HEADER_SIZE, "ConstantPool", ""},
    {CLASS_NAME, "Klass", "_name"},
    {SYMBOL_LENGTH, "Symbol", "_length"},
    {SYMBOL_TEXT, "Symbol", "_body"},
    {BLOB_CODE_ADDRESS, "CodeBlob", "_code_begin"},
    {BLOB_CODE_OFFSET, "CodeBlob", "_code_offset"},
    {BLOB_MUTABLE_DATA, "CodeBlob", "_mutable_data"},
    {BLOB_RELOCATION_SIZE, "CodeBlob", "_relocation_size"},
    {COMPILED_METADATA_OFFSET, "nmethod", "_metadata_offset"},
    {COMPILED_IMMUTABLE_DATA, "nmethod", "_immutable_data"},
    {COMPILED_SITES_OFFSET, "nmethod", "_scopes_pcs_offset"},
    {COMPILED_DEPENDENCIES_OFFSET, "nmethod", "_dependencies_offset"},
    {COMPILED_SCOPES_ADDRESS, "CompiledMethod", "_scopes_data_begin"},
    {COMPILED_SCOPES_OFFSET, "nmethod", "_scopes_data_offset"},
};

/* The entries of the two tables. libjvm.so exports their sizes, which are checked. */
struct field_entry {
    uintptr_t type;
    uintptr_t field;
    uintptr_t field_type;
    int32_t is_static;
    uint64_t offset;
    uintptr_t address;
};

struct type_entry {
    uintptr_t type;
    uintptr_t superclass;
    int32_t traits[3];
    uint64_t size;
};

static uint64_t read_variable(struct module *libjvm, const char *name)
{
    uintptr_t address = module_variable_address(libjvm, name);
    uint64_t value;
    return address && subject_read(&value, address, sizeof value) ? value : 0;
}

/* `field` is 0 for a struct's size. */
static void take_if_wanted(struct hotspot_layout *layout, struct module *libjvm, uintptr_t type,
                           uintptr_t field, uint64_t value)
{
    char type_name[LONGEST_NAME];
    char field_name[LONGEST_NAME] = "";
    if (!module_read(libjvm, type, type_name, sizeof type_name) ||
        (field && !module_read(libjvm, field, field_name, sizeof field_name))) {
        return;
    }
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) {
        if (strcmp(wanted[i].type, type_name) == 0 && strcmp(wanted[i].field, field_name) == 0) {
            layout->of[wanted[i].item] = value;
        }
    }
}

bool hotspot_layout_read(struct hotspot_layout *layout, struct module *libjvm)
{
    struct field_entry field;
    struct type_entry type;
    memset(layout, 0xff, sizeof *layout);
    if (read_variable(libjvm, "gHotSpotVMStructEntryArrayStride") != sizeof field ||
        read_variable(libjvm, "gHotSpotVMTypeEntryArrayStride") != sizeof type) {
        return false;
    }
    uintptr_t at = read_variable(libjvm, "gHotSpotVMStructs");
    for (int i = 0; i < MOST_ENTRIES && subject_read(&field, at, sizeof field) && field.type;
         i++, at += sizeof field) {
        take_if_wanted(layout, libjvm, field.type, field.field,
                       field.is_static ? field.address : field.offset);
    }
    at = read_variable(libjvm, "gHotSpotVMTypes");
    for (int i = 0; i < MOST_ENTRIES && subject_read(&type, at, sizeof type) && type.type;
         i++, at += sizeof type) {
        take_if_wanted(layout, libjvm, type.type, 0, type.size);
    }
    for (int i = 0; i < FIRST_OPTIONAL_ITEM; i++) {
        if (layout->of[i] == HOTSPOT_LACKS) {
            return false;
        }
    }
    int32_t version;
    return subject_read(&version, layout->of[MAJOR_VERSION], sizeof version) &&
           version >= OLDEST_HOTSPOT && version <= NEWEST_HOTSPOT &&
           (layout->of[BLOB_CODE_ADDRESS] != HOTSPOT_LACKS ||
            layout->of[BLOB_CODE_OFFSET] != HOTSPOT_LACKS);
}
