// Applies the filters to the rows of a profile.

/** @import {Comparison, Timing} from './data.js' */
/** @import {Weights} from './weights.js' */

/** @typedef {{from: number, to: number}} SliceRange `to` is the first slice after it. */

/**
 * @typedef {object} Filters Null lets everything through.
 * @property {boolean} wall
 * @property {Set<number>|null} recordings
 * @property {Set<number>|null} regionContexts
 * @property {Set<number>|null} labelContexts
 * @property {number|null} thread
 * @property {SliceRange|null} range
 */

/**
 * Which groups pass, leaving aside the thread and the time, which the timeline shows all of.
 * @param {Timing} timing
 * @param {Filters} filters
 */
export function passingGroups({groups, recordings, recordingSets}, filters) {
    /** @param {number} index */
    function isWanted(index) {
        const hasClock = recordings[index].wall || !filters.wall;
        return hasClock && (filters.recordings?.has(index) ?? true);
    }
    const setPasses = recordingSets.map(set => set.some(isWanted));
    return groups.context.map((context, group) => {
        const inRegion = filters.regionContexts?.has(context) ?? true;
        const hasLabel = filters.labelContexts?.has(context) ?? true;
        const onClock = filters.wall || !groups.waiting[group];
        return inRegion && hasLabel && onClock && setPasses[groups.recordings[group]];
    });
}

/**
 * @param {Timing} timing
 * @param {Filters} filters
 * @param {number} nodeCount
 * @returns {Weights}
 */
export function selectedWeights(timing, filters, nodeCount) {
    const {rows, groups} = timing;
    const passes = passingGroups(timing, filters);
    const {from, to} = filters.range ?? {from: 0, to: timing.sliceCount};
    const ns = new Float64Array(nodeCount);
    const samples = new Float64Array(nodeCount);
    const waiting = new Float64Array(nodeCount);
    for (let row = 0; row < rows.node.length; row++) {
        const group = rows.group[row];
        const inThread = filters.thread === null || filters.thread === groups.thread[group];
        const first = rows.slice[row];
        const overlap = Math.min(to, first + rows.slices[row]) - Math.max(from, first);
        if (passes[group] && inThread && overlap > 0) {
            const node = rows.node[row];
            const time = rows.ns[row] * overlap / rows.slices[row];
            ns[node] += time;
            samples[node] += rows.samples[row];
            waiting[node] += time * groups.waiting[group];
        }
    }
    return new Map([['ns', ns], ['samples', samples], ['waiting', waiting]]);
}

/**
 * @param {Comparison} comparison
 * @param {'before'|'after'} widths
 * @returns {Weights}
 */
export function comparedWeights(comparison, widths) {
    return new Map([
        ['ns', Float64Array.from(comparison[widths])],
        ['before', Float64Array.from(comparison.before)],
        ['after', Float64Array.from(comparison.after)],
        ['variance', Float64Array.from(comparison.variance)],
    ]);
}

/**
 * @param {string[]} names
 * @param {string} query Text to find in any case, or /a regular expression/.
 * @returns {Uint8Array} 1 for each name that matches.
 * @throws {SyntaxError} If the regular expression is bad.
 */
export function matchNames(names, query) {
    const isExpression = query.length > 2 && query.startsWith('/') && query.endsWith('/');
    const expression = isExpression ? new RegExp(query.slice(1, -1)) : null;
    const text = query.toLowerCase();
    const matches = Uint8Array.from(names, name => {
        return Number(expression ? expression.test(name) : name.toLowerCase().includes(text));
    });
    matches[0] = 0;
    return matches;
}
