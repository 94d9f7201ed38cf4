// The HTML view, in one browser. logs.h says what the logs hold.
// node page_test.js PROF WRITE_LOGS [--libdw] [--serve]

import './page/graph.js';
import './page/functions.js';
import './page/filters.js';
import './page/time.js';
import './page/heap.js';
import './page/using.js';
