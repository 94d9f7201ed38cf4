// Stretches of time: zooming them, rounding them, and writing them into the address.

import {clamp} from './numbers.js';

/** @import {Span, Timing} from './data.js' */

const SHORTEST_SPAN_NS = 10e3;

/** @param {string} text Seconds, as in "1.25_1.5". */
export function parseSpan(text) {
    const [from, to] = text.split('_').map(seconds => Math.round(Number(seconds) * 1e9));
    return from < to && Number.isFinite(to - from) ? {from, to} : null;
}

/** @param {Span|null} span */
export function spanText(span) {
    return span ? `${span.from / 1e9}_${span.to / 1e9}` : '';
}

/** @param {Span} span */
export function lengthOf(span) {
    return span.to - span.from;
}

/**
 * Moves both ends to round numbers, which the periods can tell apart.
 * @param {Timing} timing
 * @param {Span} span
 * @param {number} toleranceNs How far an end may move.
 * @returns {Span}
 */
export function roundSpan({sliceNs}, {from, to}, toleranceNs, round = Math.round) {
    const power = 10 ** Math.floor(Math.log10(Math.max(1e3, toleranceNs)));
    const step = power % sliceNs === 0 ? power : sliceNs;
    const start = round(from / step) * step;
    return {from: start, to: Math.max(start + step, round(to / step) * step)};
}

/**
 * @param {Timing} timing
 * @param {Span} span
 * @param {{factor?: number, pivot?: number, shift?: number}} move The length is multiplied by
 *     `factor`. The point that stays, and the shift, are shares of the length.
 * @returns {Span|null} Null for all of the time.
 */
export function moveSpan({span: whole, sliceNs}, span, {factor = 1, pivot = 0.5, shift = 0}) {
    const length = Math.max(lengthOf(span) * factor, SHORTEST_SPAN_NS, sliceNs);
    const wanted = span.from + (pivot + shift) * lengthOf(span) - pivot * length;
    const from = clamp(wanted, whole.from, whole.to - length);
    return length < lengthOf(whole) ? {from, to: from + length} : null;
}
