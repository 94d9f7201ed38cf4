// The boxes of a flame chart: how long a frame stayed on a thread's stack.

/** @import {Span} from './data.js' */
/** @import {Shape} from './reshape.js' */
/** @import {Track} from './tracks.js' */

/**
 * @typedef {object} RunFields
 * @property {number} depth 0 for a run of one state, which is above the stacks.
 * @property {number} node
 * @property {number} row The first.
 * @property {number} ns The time that was recorded in it.
 * @typedef {Span & RunFields} Run
 */

/** A thread that shares its CPU has pauses between its samples, in which its frames stay. */
const LONGEST_PAUSE_NS = 50e6;

/**
 * Visits each run when it ends, so those of one depth come in order of time.
 * @param {Track} track
 * @param {Shape} shape
 * @param {(run: Run) => void} visit
 */
export function forEachRun(track, {tree, nodeOfRow}, visit) {
    const {groups, group, sliceNs} = track.timing;
    /** @type {Run[]} By depth. Until a run ends, its `ns` is the time that came before it. */
    const open = [];
    let passedNs = 0;
    let lastTo = -Infinity;

    /** @param {Run} run */
    function end(run) {
        run.to = lastTo;
        run.ns = passedNs - run.ns;
        visit(run);
    }

    /** @param {number} depth */
    function endFrom(depth) {
        while (open.length > depth) {
            end(/** @type {Run} */ (open.pop()));
        }
    }

    for (const {row, ns, from, to} of track.stretches()) {
        const leaf = nodeOfRow[row];
        if (leaf < 0 || from - lastTo > Math.max(LONGEST_PAUSE_NS, sliceNs)) {
            endFrom(0);
        }
        if (leaf < 0) {
            continue;
        }
        const now = groups[group[row]];
        const before = open[0] && groups[group[open[0].row]];
        if (now.state !== before?.state || now.holder !== before.holder ||
            now.lock !== before.lock || from - lastTo > ns) {
            open.slice(0, 1).forEach(end);
            open[0] = {depth: 0, node: 0, row, from, to, ns: passedNs};
        }
        let shared = leaf;
        while (shared !== 0 && open[tree.depth[shared]]?.node !== shared) {
            shared = tree.parent[shared];
        }
        endFrom(tree.depth[shared] + 1);
        open.length = tree.depth[leaf] + 1;
        for (let node = leaf; node !== shared; node = tree.parent[node]) {
            open[tree.depth[node]] = {depth: tree.depth[node], node, row, from, to, ns: passedNs};
        }
        passedNs += ns;
        lastTo = to;
    }
    endFrom(0);
}

/**
 * The runs that meet a span, by depth. Of those that start within one pixel, only the first and
 * the ones that reach beyond it are kept.
 * @param {Track} track
 * @param {Shape} shape
 * @param {Span} span
 * @param {number} pixelNs
 */
export function visibleRuns(track, shape, span, pixelNs) {
    /** @type {Run[][]} */
    const levels = [];
    forEachRun(track, shape, run => {
        if (run.to > span.from && run.from < span.to) {
            while (levels.length <= run.depth) {
                levels.push([]);
            }
            const last = levels[run.depth].at(-1);
            if (!last || run.to > last.to + pixelNs || run.from > last.from + pixelNs) {
                levels[run.depth].push(run);
            }
        }
    });
    return levels;
}
