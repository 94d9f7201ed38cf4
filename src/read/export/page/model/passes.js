// The passes through regions that the timeline shows above each thread's track.

import {labelTexts} from './selection.js';

/** @import {Pass, Thread, Timing} from './data.js' */

/**
 * @param {Timing} timing
 * @param {{region: string, label: string}} filters
 * @returns {Map<Thread, Pass[]>} With a region, its passes; or else those of every region.
 */
export function passesByThread(timing, {region, label}) {
    /** @type {Map<Thread, Pass[]>} */
    const byThread = new Map();
    for (const pass of timing.regionPasses) {
        if ((!region || pass.regions.at(-1) === region) &&
            (!label || labelTexts(pass).includes(label))) {
            const passes = byThread.get(pass.thread) ?? [];
            passes.push(pass);
            byThread.set(pass.thread, passes);
        }
    }
    return byThread;
}

/**
 * The outermost pass near this time, and of those the longest. One that reaches beyond both sides
 * of the window gives way to those within it, so zooming in leads to the inner regions.
 * @param {Pass[]} passes
 * @param {number} ns
 * @param {number} toleranceNs
 * @param {{from: number, to: number}} window
 */
export function passAt(passes, ns, toleranceNs, window) {
    const near = passes.filter(({from, to}) => from - toleranceNs <= ns && ns <= to + toleranceNs);
    const rank = (/** @type {Pass} */ {from, to}) =>
        to - from > 0.9 * (window.to - window.from) ? 1 / (to - from) : to - from;
    return near.reduce(
        (best, pass) => best && rank(best) >= rank(pass) ? best : pass,
        /** @type {Pass|undefined} */ (undefined));
}
