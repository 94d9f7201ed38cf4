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
function groupPasses(group, {wall, recording, region, label}) {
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
    let passes = new Uint8Array(group.length).map((_, row) => byGroup[group[row]]);
    for (const {split, part} of filters.only.map(parseOnlyEntry)) {
        const partOf = partNamer(profile, split);
        passes = passes.map((passed, row) => passed && Number(partOf(row) === part));
    }
    return passes;
}

/**
 * @param {Timing} timing
 * @param {Uint8Array} passes
 * @param {Span|null} range
 * @returns {Weights} By row.
 */
export function selectedWeights(timing, passes, range) {
    const {from, to} = range ?? {from: -Infinity, to: Infinity};
    const [ns, samples, waiting] = [0, 0, 0].map(() => new Float64Array(passes.length));
    for (let row = 0; row < passes.length; row++) {
        const [start, end] = [timing.start[row], timing.end[row]];
        // Far from time 0, a nanosecond is below what a number can tell.
        const share = start >= from && end <= to ?
            1 :
            (Math.min(to, end) - Math.max(from, start)) / (end - start);
        if (passes[row] && share > 0) {
            ns[row] = timing.ns[row] * share;
            samples[row] = timing.samples[row];
            waiting[row] = timing.groups[timing.group[row]].state === RUNNING ? 0 : ns[row];
        }
    }
    /** @type {Weights} */
    const weights = new Map([['ns', ns], ['samples', samples]]);
    if (timing.error.length > 0) {
        weights.set(
            'variance',
            ns.map((part, row) => (timing.error[row] / ERROR_SIGMAS) ** 2 * part / timing.ns[row]));
    }
    return timing.hasWall ? weights.set('waiting', waiting) : weights;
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
