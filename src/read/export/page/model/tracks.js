// What each thread did, in order of time.

import {RUNNING} from './data.js';
import {metric} from './numbers.js';
import {lengthOf} from './spans.js';

/** @import {Span, Thread, ThreadState, Timing} from './data.js' */

/** A thread that has less than this share of the heaviest one's time is near empty. */
const SMALL_SHARE = 0.02;
/** The same for time that belongs to no thread, whose place on the axis says little. */
const SMALL_SHARE_WITHOUT_THREAD = 0.25;

export class Track {
    /**
     * @param {Timing} timing
     * @param {string} title
     * @param {Thread|null} thread Null where it stands for several.
     */
    constructor(timing, title, thread) {
        this.timing = timing;
        this.title = title;
        this.thread = thread;
        /** @type {number[]} */
        this.rows = [];
        this.ns = 0;
        /** @type {Map<ThreadState, number>} */
        this.nsByState = new Map();
        /** @type {(Span & {row: number})[]|null} */
        this.madeStretches = null;
    }

    /** @param {number} row */
    add(row) {
        const {state} = this.timing.groups[this.timing.group[row]];
        this.rows.push(row);
        this.ns += this.timing.ns[row];
        this.nsByState.set(state, (this.nsByState.get(state) ?? 0) + this.timing.ns[row]);
    }

    /**
     * The rows one after another. A row stands for the time before its end, as far back as the row
     * before; rows that end together share that time. The end of a wait is only known roughly, so
     * it gives way to a sample that was taken shortly before.
     */
    stretches() {
        if (this.madeStretches) {
            return this.madeStretches;
        }
        const {groups, group, start, end, ns, sliceNs} = this.timing;
        /** @param {number} row */
        const isLongWait = row => groups[group[row]].state !== RUNNING && ns[row] > sliceNs;
        /** @param {number} row */
        const placeOf = row => isLongWait(row) ? (start[row] + end[row]) / 2 : end[row];
        const rows = [...this.rows].sort((a, b) => placeOf(a) - placeOf(b));
        this.madeStretches = [];
        for (let first = 0, next = 0, from = -Infinity; first < rows.length; first = next) {
            const place = placeOf(rows[first]);
            let [sum, to] = [0, end[rows[first]]];
            for (; next < rows.length && placeOf(rows[next]) === place; next++) {
                sum += ns[rows[next]];
            }
            from = Math.max(from, to - sum);
            if (next < rows.length && end[rows[next]] <= to) {
                to = Math.max(place, end[rows[next]] - ns[rows[next]]);
            }
            const scale = Math.max(0, to - from) / sum;
            for (const row of rows.slice(first, next)) {
                this.madeStretches.push({row, from, to: from + ns[row] * scale});
                from += ns[row] * scale;
            }
        }
        return this.madeStretches;
    }

    /**
     * @param {number} ns
     * @param {number} toleranceNs
     */
    stretchAt(ns, toleranceNs) {
        const next = this.stretches().find(stretch => stretch.to > ns);
        return next && next.from <= ns + toleranceNs ? next : undefined;
    }

    /**
     * The share of each bar's time that was spent in each state; or for the heap, each bar's amount
     * as a share of the highest.
     * @param {Span} span
     * @param {number} barCount
     */
    bars(span, barCount) {
        const {groups, group, start, end, ns} = this.timing;
        const barNs = lengthOf(span) / barCount;
        const bars =
            new Map([...this.nsByState.keys()].map(state => [state, new Float64Array(barCount)]));
        for (const row of this.rows) {
            const shares = bars.get(groups[group[row]].state) ?? new Float64Array(0);
            const lengthNs = metric.heapWords ? barNs : ns[row];
            const left = (Math.min(start[row], end[row] - lengthNs) - span.from) / barNs;
            const right = (end[row] - span.from) / barNs;
            const density = ns[row] / barNs / (right - left);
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
    timing.group.forEach((group, row) => {
        const {thread} = timing.groups[group];
        if (passes[row]) {
            const track = tracks.get(thread) ?? new Track(timing, thread.title, thread);
            track.add(row);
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
        const rest = new Track(small[0].timing, `${small.length} small ones`, null);
        small.forEach(track => track.rows.forEach(row => rest.add(row)));
        shown.push(rest);
    }
    return {shown, smallCount: small.length};
}
