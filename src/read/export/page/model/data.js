// The data that html.c and comparison_html.c write into the page, and the form that it is used in.
//
// A stack is a node of a tree of sites, where a site is one line of one function. A row is the time
// of one group in one stack; all that a filter can ask of it is in its group. Long tables come as
// one array per column. Times are nanoseconds from the moment that `prof --from` counts from.

import {metric, setMetric} from './numbers.js';
import {unpackColumn} from './packed.js';
import {Periods} from './periods.js';

/**
 * @typedef {object} Func
 * @property {string} name
 * @property {string} shortName As `prof report` prints it.
 * @property {string} baseName The end of that, without a scope or an address's module.
 * @property {string} key The name, made unique.
 * @property {number} kind One of KIND.
 * @property {string} module The file name, or "".
 * @property {string} file Where it is defined, or "".
 * @property {number} line
 * @property {string[]} otherNames Of functions with the very same code, which may be what ran.
 */

/**
 * @typedef {object} Sites Site 0 is the root of all stacks, and so is function 0.
 * @property {number[]} func
 * @property {number[]} file A comparison has neither this nor lines.
 * @property {number[]} line 0 if unknown.
 */

/**
 * @typedef {object} SourceFile
 * @property {string} path
 * @property {string} note Why its text is missing or doubtful, or "".
 * @property {number[]} lines The lines that the page holds, in order.
 * @property {string[]} texts
 */

/**
 * @typedef {object} Thread
 * @property {string} title Unique.
 * @property {number} tid
 * @property {{title: string, program: string}} process
 */

/**
 * @typedef {object} Group
 * @property {Thread} thread
 * @property {string[]} regions
 * @property {Map<string, string>} labels
 * @property {{name: string, wall: boolean}[]} recordings Those that overlap hold the same samples.
 * @property {ThreadState} state
 * @property {string} mode "user", "kernel", or why it is neither.
 * @property {string} lock The address of the mutex that is waited for, or "".
 * @property {string} holder The title of the thread that held it, or "".
 */

/**
 * @typedef {object} Pass Through the last of its regions.
 * @property {Thread} thread
 * @property {string[]} regions
 * @property {Map<string, string>} labels
 * @property {number} from
 * @property {number} to
 * @property {number} ns Its length, without pauses.
 * @property {boolean} incomplete It was longer than that.
 */

/**
 * @typedef {object} Timing
 * @property {number} originMs The Unix time of time 0.
 * @property {number} sliceNs Periods start and end at multiples of this. 1 if each sample has one.
 * @property {Span} span
 * @property {boolean} hasWall
 * @property {boolean} opensOnWall
 * @property {Group[]} groups
 * @property {Pass[]} regionPasses
 * @property {Periods} periods
 * @property {Memory} memory
 * @property {Int32Array} group This and the rest are by row.
 * @property {Int32Array} stack
 * @property {Float64Array} ns
 * @property {Float64Array} samples
 * @property {Float64Array} error Of an estimate; empty for time.
 */

/** @typedef {{time: number[], resident: number[], live: number[]}} Memory Of all processes. */

/**
 * @typedef {object} Comparison Two runs, by row.
 * @property {number[]} before
 * @property {number[]} after
 * @property {number[]} variance Of the change, in ns².
 * @property {number} sigmas The standard errors that a change must exceed to count.
 * @property {number} totalError Of the change in all rows together, which is measured.
 * @property {boolean} wall
 */

/**
 * @typedef {object} Profile Has either a timing or a comparison.
 * @property {string} title
 * @property {string[]} warnings
 * @property {string} filters The options that left something out of the page, or "".
 * @property {Func[]} functions
 * @property {Map<string, number>} functionOfKey
 * @property {Sites} sites
 * @property {boolean} withSource
 * @property {SourceFile[]} files
 * @property {{parent: Int32Array, site: Int32Array}} stacks A parent precedes its children.
 * @property {ArrayLike<number>} stackOfRow
 * @property {Timing} [timing]
 * @property {Comparison} [comparison]
 */

/** @typedef {{from: number, to: number}} Span `to` is outside it. */

/** @typedef {{name: string, color: string}} ThreadState The colour is a property of style.css. */

/** A marker is a frame such as [lost], which stands for no code. A part is one of a split's. */
export const KIND = {
    native: 0,
    jit: 1,
    script: 2,
    marker: 3,
    part: 4
};

/** @type {ThreadState} */
export const RUNNING = {
    name: 'running',
    color: 'cpu'
};

/** @type {ThreadState} */
const ON_DISK = {
    name: 'on the disk',
    color: 'disk'
};

/** By enum prof_mode. */
const MODES = ['(unknown)', 'user', 'kernel'];

/** @type {ThreadState[]} By enum prof_wait_state. The first is for waits of no known kind. */
export const WAITS = [
    {name: 'waiting', color: 'waiting'},
    {name: 'sleeping', color: 'waiting'},
    {name: 'waiting for a CPU', color: 'queued'},
    {name: 'on a mutex', color: 'mutex'},
    ON_DISK,
];

/** Returns a function that numbers the texts which it has seen before. */
function uniqueTexts() {
    /** @type {Map<string, number>} */
    const counts = new Map();
    return (/** @type {string} */ text) => {
        const count = (counts.get(text) ?? 0) + 1;
        counts.set(text, count);
        return count > 1 ? `${text} #${count}` : text;
    };
}

/** @param {string} name */
function withoutScope(name) {
    let [start, depth] = [0, 0];
    for (const {0: token, index} of name.matchAll(/::|operator\b|[<>()[\]{}]/g)) {
        if (depth === 0 && token === 'operator') {
            break;
        }
        depth += Number('<([{'.includes(token)) - Number('>)]}'.includes(token));
        start = depth === 0 && token === '::' ? index + token.length : start;
    }
    return name.slice(start);
}

/**
 * @param {[string, number, string, string, number, string][]} written
 * @returns {Func[]}
 */
function parseFunctions(written) {
    const unique = uniqueTexts();
    return written.map(([name, kind, module, file, line, shortened, ...otherNames]) => {
        const shortName = shortened || name;
        const isAddress = name.startsWith(`${module}+0x`);
        const baseName = isAddress ? name.slice(module.length) : withoutScope(shortName);
        return {name, shortName, baseName, key: unique(name), kind, module, file, line, otherNames};
    });
}

/**
 * @param {{pid: number, program: string}[]} writtenProcesses
 * @param {{name: string, tid: number, process: number}[]} writtenThreads
 * @returns {Thread[]}
 */
function parseThreads(writtenProcesses, writtenThreads) {
    const [uniqueProcess, uniqueThread] = [uniqueTexts(), uniqueTexts()];
    const processes = writtenProcesses.map(({pid, program}) => {
        return {title: uniqueProcess(`${program} (${pid})`.trim()), program};
    });
    return writtenThreads.map(({name, tid, process: index}) => {
        const process = processes[index];
        const title = tid === 0 ? `no thread of ${process.title}` : `${name} (${tid})`;
        return {title: uniqueThread(title), tid, process};
    });
}

/**
 * @param {any} written
 * @param {Thread[]} threads
 * @returns {Pass[]}
 */
function parsePasses({passes, contexts}, threads) {
    return Array.from(passes.from, (/** @type {number} */ from, index) => {
        const {regions, labels} = contexts[passes.context[index]];
        return {
            thread: threads[passes.thread[index]],
            regions,
            labels: new Map(labels),
            from,
            to: from + passes.ns[index] + passes.pausedNs[index],
            ns: passes.ns[index],
            incomplete: passes.incomplete[index] === 1,
        };
    });
}

/**
 * @param {any} written
 * @param {Thread[]} threads
 * @returns {Group[]}
 */
function parseGroups({contexts, recordings, groups, ...rest}, threads) {
    const titleOfTid =
        new Map(threads.map(({process, tid, title}) => [process.title + tid, title]));
    /** @type {number[][]} */
    const recordingSets = rest.recordingSets;
    const sets = recordingSets.map(set => set.map(index => recordings[index]));
    return Array.from(groups.thread, (/** @type {number} */ threadIndex, index) => {
        const thread = threads[threadIndex];
        const {regions, labels} = contexts[groups.context[index]];
        const wait = rest.waits[groups.wait[index]];
        const holder = titleOfTid.get(thread.process.title + wait.holder);
        const waitState = wait.disk ? ON_DISK : WAITS[wait.state] ?? WAITS[0];
        return {
            thread,
            regions,
            labels: new Map(labels),
            recordings: sets[groups.recordings[index]],
            state: groups.waiting[index] ? waitState : RUNNING,
            mode: groups.waiting[index] ? '(waiting)' : MODES[wait.mode],
            lock: wait.lock ?? '',
            holder: wait.holder === 0 ? '' : holder ?? `thread ${wait.holder}`,
        };
    });
}

/**
 * @param {number[]} rowCounts By group.
 * @param {Float64Array} steps From the stack of the group's row before.
 */
function parseRows(rowCounts, steps) {
    const group = new Int32Array(steps.length);
    const stack = new Int32Array(steps);
    let first = 0;
    rowCounts.forEach((count, index) => {
        group.fill(index, first, first + count);
        for (let row = first + 1; row < first + count; row++) {
            stack[row] += stack[row - 1];
        }
        first += count;
    });
    return {group, stack};
}

/**
 * @param {any} written
 * @param {() => string} readPieces
 * @returns {Timing}
 */
function parseTiming(written, readPieces) {
    const {originMs, sliceNs, prefersCpu, rows, memory} = written;
    const threads = parseThreads(written.processes, written.threads);
    const groups = parseGroups(written, threads);
    const periods = new Periods(written.periods, sliceNs, readPieces);
    const span = {from: Infinity, to: -Infinity};
    periods.start.forEach((start, period) => {
        // A sample stands for the time before it.
        const isOneSample = periods.samples[period] === 1 && !metric.heapWords;
        const leadNs = isOneSample ? Math.min(periods.ns[period], Math.abs(start)) : 0;
        span.from = Math.min(span.from, start - leadNs);
        span.to = Math.max(span.to, periods.end[period]);
    });
    for (const time of memory.time) {
        span.from = Math.min(span.from, time);
        span.to = Math.max(span.to, time + 1);
    }
    if (span.from > 0 && span.from < span.to / 20) {
        span.from = 0;
    }
    const onWall = groups.map(group => group.recordings.some(recording => recording.wall));
    const hasWall = onWall.includes(true) && !metric.heapWords;
    return {
        originMs,
        sliceNs,
        span: span.from < Infinity ? span : {from: 0, to: 1e9},
        hasWall,
        opensOnWall: hasWall && !onWall.includes(false) && !prefersCpu,
        groups,
        regionPasses: parsePasses(written, threads),
        periods,
        memory,
        ...parseRows(written.groups.rows, unpackColumn(rows.step)),
        ns: unpackColumn(rows.ns),
        samples: unpackColumn(rows.samples),
        error: unpackColumn(rows.error),
    };
}

/**
 * @param {string} json
 * @param {() => string} readPieces Not called for the first picture.
 * @returns {Profile}
 */
export function parseProfile(json, readPieces) {
    const written = JSON.parse(json);
    setMetric(written.metric);
    const functions = parseFunctions(written.functions);
    // Parents are written as distances, which are mostly 1 and so take less room.
    const parent = new Int32Array(unpackColumn(written.stacks.up));
    for (let node = 0; node < parent.length; node++) {
        parent[node] = node - parent[node];
    }
    const timing = written.timing && parseTiming(written.timing, readPieces);
    return {
        ...written,
        functions,
        functionOfKey: new Map(functions.map(({key}, func) => [key, func])),
        sites: {func: written.siteFunctions, file: written.siteFiles, line: written.siteLines},
        stacks: {parent, site: new Int32Array(unpackColumn(written.stacks.site))},
        stackOfRow: timing?.stack ?? parent.map((_, node) => node),
        timing,
    };
}

/**
 * Finds or adds a function that the page itself puts into stacks.
 * @param {Profile} profile
 * @param {string} name
 * @param {number} kind
 */
export function madeUpFunction({functions, functionOfKey}, name, kind) {
    const key = kind === KIND.part ? `\n${name}` : name;  // no logged name has a line break
    const func = functionOfKey.get(key) ?? functions.push({
        name,
        shortName: name,
        baseName: name,
        key,
        kind,
        module: '',
        file: '',
        line: 0,
        otherNames: []
    }) - 1;
    functionOfKey.set(key, func);
    return func;
}
