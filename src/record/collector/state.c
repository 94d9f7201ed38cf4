#include "collector/state.h"

struct collector collector;
_Thread_local bool is_on_collector;
