/* The constants of the log format. docs/format.md explains them. */
#ifndef PROF_FORMAT_FORMAT_H
#define PROF_FORMAT_FORMAT_H

#define FORMAT_MARKER "\x89p\r\n\n"

#define FORMAT_STUB_SUFFIX "@plt"
#define FORMAT_MORE_NAMES "..." /* ends a function's other names, if not all had room */

enum {
    FORMAT_MAJOR = 1,
    FORMAT_MINOR = 1,
};

/* The frame in front of every chunk's payload. */
enum {
    CHUNK_MARKER_SIZE = 5,
    CHUNK_MAJOR_OFFSET = 5,
    CHUNK_LENGTH_OFFSET = 6,
    CHUNK_RECORDING_OFFSET = 8,
    CHUNK_NUMBER_OFFSET = 16,
    CHUNK_CHECKSUM_OFFSET = 20,
    CHUNK_FRAME_SIZE = 24,
    CHUNK_MAX_PAYLOAD = 65535,
    CHUNK_WRITTEN_SIZE = 4096, /* PIPE_BUF: the most that a pipe takes in one piece */
};

enum {
    FORMAT_MAX_IDS = 1 << 18,
    FORMAT_MAX_STRING = 1 << 14,
    FORMAT_MAX_STRING_BYTES = 1 << 24,
    FORMAT_MAX_FRAMES = 8192,
    FORMAT_MAX_REGIONS = 64,
    FORMAT_MAX_LABELS = 64,
    FORMAT_MAX_BUILD_ID = 64,
    FORMAT_MAX_BUCKETS = 400,
};

enum record_type {
    RECORD_HEADER = 1,
    RECORD_TABLES = 2,
    RECORD_STRING = 3,
    RECORD_MODULE = 4,
    RECORD_FUNCTION = 5,
    RECORD_LOCATION = 6,
    RECORD_STACK = 7,
    RECORD_CONTEXT = 8,
    RECORD_THREAD = 9,
    RECORD_SELECT = 10,
    RECORD_SAMPLE = 11,
    RECORD_WAIT = 12,
    RECORD_LOSS = 13,
    RECORD_OVERHEAD = 14,
    RECORD_THREAD_END = 15,
    RECORD_NOTE = 16,
    RECORD_END = 17,
    RECORD_SPAN = 18,
    RECORD_SPAN_COUNTS = 19,
    RECORD_ALLOCATION = 20,
    RECORD_FREE = 21,
    RECORD_CENSUS = 22,
    RECORD_MEMORY = 23,
};

#define RECORD_IS_ABOUT_HEAP(type) ((type) >= RECORD_ALLOCATION && (type) <= RECORD_MEMORY)

/* In the order of the tables record, and of the records that define their entries. */
enum table_kind {
    TABLE_STRINGS,
    TABLE_MODULES,
    TABLE_FUNCTIONS,
    TABLE_LOCATIONS,
    TABLE_STACKS,
    TABLE_CONTEXTS,
    TABLE_THREADS,
    TABLE_COUNT,
};

enum {
    STACK_ROOT = 0,
    STACK_TRUNCATED = 1,
    STACK_FIRST_ID = 2,
};

enum header_flag {
    HEADER_WALL = 1,
    HEADER_CHOSEN_THREADS = 2,
    HEADER_SPANS = 4,
    HEADER_HEAP = 8,
    HEADER_OUTSIDE = 16,
    HEADER_MODES = 32,
};

enum function_kind {
    FUNCTION_NATIVE = 0,
    FUNCTION_JIT = 1,
    FUNCTION_SCRIPT = 2,
};

/* The script function that ends the stack of a wait for Python's lock. */
#define FUNCTION_NAME_GIL_WAIT "[waiting for the GIL]"

enum module_flag {
    MODULE_LACKED_FILE = 1,
};

enum unwind_gap {
    UNWIND_GAP_NONE = 0,
    UNWIND_GAP_NO_DATA = 1,
    UNWIND_GAP_UNUSABLE = 2,
    UNWIND_GAP_COMPRESSED = 3,
    UNWIND_GAP_GO_SWITCH = 4,
    UNWIND_GAP_GO_VERSION = 5,
    UNWIND_GAP_COUNT
};

enum wait_state {
    WAIT_BLOCKED = 1,
    WAIT_FOR_CPU = 2,
    WAIT_ON_MUTEX = 3,
};

enum span_flag {
    SPAN_SAMPLED = 1,
    SPAN_BEGAN_EARLIER = 2,
    SPAN_UNFINISHED = 4,
    SPAN_GOES_ON = 8,
};

enum loss_reason {
    LOSS_RING_FULL = 1,
    LOSS_OUTPUT_FULL = 2,
    LOSS_NO_MEMORY = 3,
    LOSS_DAMAGED = 4,
    LOSS_FIRST_UNSAMPLED = 16,
    LOSS_NOT_COVERED = 16,
    LOSS_SIGNAL_BLOCKED = 17,
    LOSS_NO_TIMER = 18,
    LOSS_HANDLER_REPLACED = 19,
    LOSS_START_UP = 20,
    LOSS_KERNEL_TIME = 21,
    LOSS_IN_KERNEL = 23,
    LOSS_THROTTLED = 24,
};

enum note_code {
    NOTE_SLOWER_RATE = 1,
    NOTE_MISSING_ABILITY = 2,
    NOTE_GAP = 3,
    NOTE_DISCARDED = 4,
    NOTE_LEFT_OUT = 5,
};

enum end_reason {
    END_STOPPED = 1,
    END_EXIT = 2,
    END_EXEC = 3,
    END_DURATION_LIMIT = 4,
    END_SIZE_LIMIT = 5,
    END_SEGMENT = 6,
};

#endif
