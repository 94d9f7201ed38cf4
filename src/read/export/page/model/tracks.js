// What each thread did, in order of time.

import {RUNNING} from './data.js';
import {metric} from './numbers.js';
import {lengthOf} from './spans.js';

/** @import {Span, Thread, ThreadState, Timing} from './data.js' */

/** A thread that has less than this share of the heaviest one's time is near empty. */
const SMALL_SHARE = 0.02;
/** The same for time that belongs to no thread, whose place on the axis says little. */
const SMALL_SHARE_WITHOUT_THREAD = 0.25;

/** @typedef {Span & {row: number, ns: number}} Stretch A piece, and where it is shown. */

export class Track {
    /**
     * @param {Timing} timing
     * @param {Uint8Array} passes By row.
     * @param {string} title
     * @param {Thread|null} thread Null where it stands for several.
     */
    constructor(timing, passes, title, thread) {
        this.timing = timing;
        this.passes = passes;
        this.title = title;
        this.thread = thread;
        /** @type {{period: number, ns: number}[]} Each with the time of it that passes. */
        this.parts = [];
        this.ns = 0;
        /** @type {Map<ThreadState, number>} */
        this.nsByState = new Map();
        /** @type {(Span & {period: number, ns: number})[]|null} */
        this.madePlaces = null;
    }

    /**
     * @param {number} period
     * @param {number} ns
     */
    add(period, ns) {
        const {state} = this.timing.groups[this.timing.periods.group[period]];
        this.parts.push({period, ns});
        this.ns += ns;
        this.nsByState.set(state, (this.nsByState.get(state) ?? 0) + ns);
    }

    /**
     * The periods one after another. One stands for the time before its end, as far back as the one
     * before; those that end together share that time. The end of a wait is only known roughly, so
     * it gives way to a sample that was taken shortly before.
     */
    places() {
        if (this.madePlaces) {
            return this.madePlaces;
        }
        const {groups, periods: {group, start, end}, sliceNs} = this.timing;
        const parts = this.parts.map(({period, ns}) => {
            const isLongWait = groups[group[period]].state !== RUNNING && ns > sliceNs;
            const place = isLongWait ? (start[period] + end[period]) / 2 : end[period];
            return {period, ns, place, end: end[period]};
        });
        parts.sort((a, b) => a.place - b.place || start[a.period] - start[b.period]);
        this.madePlaces = [];
        for (let first = 0, next = 0, from = -Infinity; first < parts.length; first = next) {
            const {place} = parts[first];
            let [sum, to] = [0, parts[first].end];
            for (; next < parts.length && parts[next].place === place; next++) {
                sum += parts[next].ns;
            }
            from = Math.max(from, to - sum);
            if (next < parts.length && parts[next].end <= to) {
                to = Math.max(place, parts[next].end - parts[next].ns);
            }
            const scale = Math.max(0, to - from) / sum;
            for (const {period, ns} of parts.slice(first, next)) {
                this.madePlaces.push({period, ns, from, to: from + ns * scale});
                from += ns * scale;
            }
        }
        return this.madePlaces;
    }

    /**
     * The pieces of a period share its place.
     * @param {Span & {period: number, ns: number}} place
     */
    stretchesIn(place) {
        /** @type {Stretch[]} */
        const stretches = [];
        let [from, leftNs] = [place.from, place.ns];
        this.timing.periods.forEachPiece(place.period, (row, ns) => {
            if (this.passes[row]) {
                leftNs -= ns;
                const to = place.to - lengthOf(place) * leftNs / place.ns;
                stretches.push({row, ns, from, to});
                from = to;
            }
        });
        return stretches;
    }

    * stretches() {
        for (const place of this.places()) {
            yield* this.stretchesIn(place);
        }
    }

    /**
     * @param {number} ns
     * @param {number} toleranceNs
     */
    stretchAt(ns, toleranceNs) {
        const place = this.places().find(({to}) => to > ns);
        const next = place && this.stretchesIn(place).find(({to}) => to > ns);
        return next && next.from <= ns + toleranceNs ? next : undefined;
    }

    /**
     * The share of each bar's time that was spent in each state; or for the heap, each bar's amount
     * as a share of the highest.
     * @param {Span} span
     * @param {number} barCount
     */
    bars(span, barCount) {
        const {groups, periods: {group, start, end}} = this.timing;
        const barNs = lengthOf(span) / barCount;
        const bars =
            new Map([...this.nsByState.keys()].map(state => [state, new Float64Array(barCount)]));
        for (const {period, ns} of this.parts) {
            const shares = bars.get(groups[group[period]].state) ?? new Float64Array(0);
            const lengthNs = metric.heapWords ? barNs : ns;
            const left = (Math.min(start[period], end[period] - lengthNs) - span.from) / barNs;
            const right = (end[period] - span.from) / barNs;
            const density = ns / barNs / (right - left);
            for (let bar = Math.max(0, Math.floor(left)); bar < Math.min(right, barCount); bar++) {
                shares[bar] += density * (Math.min(right, bar + 1) - Math.max(left, bar));
            }
        }
        const running = bars.get(RUNNING);
        if (metric.heapWords && running) {
            const highest = Math.max(Number.MIN_VALUE, ...running);
            bars.set(RUNNING, running.map(amount => amount / highest));
        }
        return bars;
    }
}

/**
 * @param {Timing} timing
 * @param {Uint8Array} passes By row.
 * @returns {Track[]} The busiest first.
 */
export function makeTracks(timing, passes) {
    /** @type {Map<Thread, Track>} */
    const tracks = new Map();
    const {groups, group, periods} = timing;
    const [passing, failing] = [0, 0].map(() => new Uint8Array(groups.length));
    for (let row = 0; row < passes.length; row++) {
        (passes[row] ? passing : failing)[group[row]] = 1;
    }
    periods.group.forEach((index, period) => {
        let ns = failing[index] ? 0 : periods.ns[period];
        // Only a filter on stacks takes a part of a group, and so needs the pieces.
        if (passing[index] && failing[index]) {
            periods.forEachPiece(period, (row, pieceNs) => ns += passes[row] * pieceNs);
        }
        if (ns > 0) {
            const {thread} = groups[index];
            const track = tracks.get(thread) ?? new Track(timing, passes, thread.title, thread);
            track.add(period, ns);
            tracks.set(thread, track);
        }
    });
    const cpuNs = (/** @type {Track} */ track) => track.nsByState.get(RUNNING) ?? 0;
    return [...tracks.values()].sort((a, b) => cpuNs(b) - cpuNs(a) || b.ns - a.ns);
}

/**
 * Leaves out the near-empty tracks. If together they are not, one track stands for them.
 * @param {Track[]} tracks
 * @param {string} chosen The title of a thread that must stay.
 */
export function foldSmallTracks(tracks, chosen) {
    const mostNs = tracks.reduce((most, track) => Math.max(most, track.ns), 0);
    /** @param {Track} track */
    const isSmall = ({ns, title, thread}) =>
        title !== chosen && ns < mostNs * (thread?.tid ? SMALL_SHARE : SMALL_SHARE_WITHOUT_THREAD);
    const small = tracks.filter(isSmall);
    const shown = tracks.filter(track => !isSmall(track));
    if (small.reduce((sum, {ns, thread}) => sum + (thread?.tid ? ns : 0), 0) >
        SMALL_SHARE * mostNs) {
        const rest =
            new Track(small[0].timing, small[0].passes, `${small.length} small ones`, null);
        small.forEach(track => track.parts.forEach(({period, ns}) => rest.add(period, ns)));
        shown.push(rest);
    }
    return {shown, smallCount: small.length};
}
