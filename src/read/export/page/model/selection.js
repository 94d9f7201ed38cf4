// Applies the filters to the rows of a profile.

import {RUNNING} from './data.js';
import {parseOnlyEntry, partNamer} from './splits.js';
import {ERROR_SIGMAS} from './weights.js';

/** @import {Comparison, Group, Profile, Span, Timing} from './data.js' */
/** @import {Weights} from './weights.js' */

/**
 * @typedef {object} Filters "" lets everything through.
 * @property {boolean} wall
 * @property {string} recording
 * @property {string} region
 * @property {string} label "KEY=VALUE"
 * @property {string[]} only Parts of splits.
 */

/** @param {Pick<Group, 'labels'>} group */
export function labelTexts(group) {
    return Array.from(group.labels, ([key, value]) => `${key}=${value}`);
}

/**
 * @param {Group} group
 * @param {Filters} filters
 */
export function groupPasses(group, {wall, recording, region, label}) {
    const inRecording = group.recordings.some(
        candidate => (candidate.wall || !wall) && (!recording || candidate.name === recording));
    return inRecording && (wall || group.state === RUNNING) &&
        (!region || group.regions.includes(region)) &&
        (!label || labelTexts(group).includes(label));
}

/**
 * @param {Profile} profile
 * @param {Filters} filters
 * @returns {Uint8Array} 1 for each row that passes.
 */
export function passingRows(profile, filters) {
    const {groups, group} = profile.timing ?? {groups: [], group: []};
    const byGroup = groups.map(candidate => Number(groupPasses(candidate, filters)));
    let passes = new Uint8Array(group.length);
    for (let row = 0; row < passes.length; row++) {
        passes[row] = byGroup[group[row]];
    }
    for (const {split, part} of filters.only.map(parseOnlyEntry)) {
        const partOf = partNamer(profile, split);
        passes = passes.map((passed, row) => passed && Number(partOf(row) === part));
    }
    return passes;
}

/**
 * Visits each piece with the share of it that is within a range; or with no range, each whole row.
 * @param {Timing} timing
 * @param {Span|null} range
 * @param {(row: number, ns: number, samples: number, error: number, share: number) => void} visit
 */
function forEachSelected({periods, ns, samples, error}, range, visit) {
    for (let row = 0; !range && row < ns.length; row++) {
        visit(row, ns[row], samples[row], error.length > 0 ? error[row] : 0, 1);
    }
    for (let period = 0; range && period < periods.count; period++) {
        const [start, end] = [periods.start[period], periods.end[period]];
        // Far from time 0, a nanosecond is below what a number can tell.
        const share = start >= range.from && end <= range.to ?
            1 :
            (Math.min(range.to, end) - Math.max(range.from, start)) / (end - start);
        if (share > 0) {
            periods.forEachPiece(
                period,
                (row, pieceNs, count, pieceError) => visit(row, pieceNs, count, pieceError, share));
        }
    }
}

/**
 * @param {Timing} timing
 * @param {Uint8Array} passes
 * @param {Span|null} range
 * @returns {Weights} By row.
 */
export function selectedWeights(timing, passes, range) {
    const [ns, samples, variance] = [0, 0, 0].map(() => new Float64Array(passes.length));
    forEachSelected(timing, range, (row, partNs, count, error, share) => {
        if (passes[row]) {
            ns[row] += partNs * share;
            samples[row] += count;
            if (error) {
                variance[row] += (error / ERROR_SIGMAS) ** 2 * share;
            }
        }
    });
    /** @type {Weights} */
    const weights = new Map([['ns', ns], ['samples', samples]]);
    if (timing.error.length > 0) {
        weights.set('variance', variance);
    }
    if (timing.hasWall) {
        const isWaiting = timing.groups.map(({state}) => state !== RUNNING);
        weights.set('waiting', ns.map((part, row) => isWaiting[timing.group[row]] ? part : 0));
    }
    return weights;
}

/**
 * @param {Comparison} comparison
 * @param {boolean} widthsOfBefore
 * @returns {Weights} By row.
 */
export function comparedWeights({before, after, variance}, widthsOfBefore) {
    return new Map([
        ['ns', new Float64Array(widthsOfBefore ? before : after)],
        ['before', new Float64Array(before)],
        ['after', new Float64Array(after)],
        ['variance', new Float64Array(variance)],
    ]);
}
