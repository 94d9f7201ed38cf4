// The time of each source line of a function.

import {column} from './weights.js';

/** @import {Profile} from './data.js' */
/** @import {shapeStacks} from './reshape.js' */
/** @import {Weights} from './weights.js' */

/** @typedef {{file: number, line: number, ownNs: number, totalNs: number}} LineTime */

/**
 * A line's total includes what it called, and takes each stack once.
 * @param {Profile} profile
 * @param {ReturnType<typeof shapeStacks>} shape
 * @param {Weights} rowWeights
 * @param {number} func
 * @returns {LineTime[]}
 */
export function lineTimes({sites, stacks, stackOfRow}, shape, rowWeights, func) {
    // For each stack, the innermost frame of the function that is shown, or 0.
    const nearest = new Int32Array(stacks.parent.length);
    for (let stack = 1; stack < nearest.length; stack++) {
        const isCall = sites.func[stacks.site[stack]] === func &&
            shape.tree.func[shape.nodeOfStack[stack]] === func;
        nearest[stack] = isCall ? stack : nearest[stacks.parent[stack]];
    }

    /** @type {Map<number, LineTime & {lastRow: number}>} */
    const bySite = new Map();
    column(rowWeights, 'ns').forEach((ns, row) => {
        const node = shape.nodeOfRow[row];
        let ownNs = shape.tree.func[node] === func ? ns : 0;
        let stack = ns > 0 && node >= 0 ? nearest[stackOfRow[row]] : 0;
        for (; stack !== 0; stack = nearest[stacks.parent[stack]], ownNs = 0) {
            const site = stacks.site[stack];
            const time = bySite.get(site) ??
                {file: sites.file[site], line: sites.line[site], ownNs: 0, totalNs: 0, lastRow: -1};
            time.ownNs += ownNs;
            time.totalNs += time.lastRow === row ? 0 : ns;
            time.lastRow = row;
            bySite.set(site, time);
        }
    });
    return [...bySite.values()];
}
