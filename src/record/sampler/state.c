#include "sampler/slot.h"

struct sampler sampler;
