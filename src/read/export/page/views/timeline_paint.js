// Paints the tracks of the timeline.

import {RUNNING, WAITS} from '../model/data.js';
import {lengthOf} from '../model/spans.js';
import {themeColor} from '../ui/colors.js';
import {fillClippedText} from '../ui/surface.js';

/** @import {Pass, Span, Thread} from '../model/data.js' */
/** @import {Track} from '../model/tracks.js' */
/** @import {Surface} from '../ui/surface.js' */

/**
 * @typedef {object} TimelinePicture
 * @property {Track[]} tracks
 * @property {Map<Thread, Pass[]>} passes
 * @property {Span} window
 * @property {number} nameWidth
 * @property {Span|null} range
 * @property {string} thread The chosen one, or "".
 * @property {{track: number, x: number}|null} cursor
 */

export const TRACK_HEIGHT = 22;
/** The strip at the top of a track that shows its passes. */
export const PASS_HEIGHT = 8;
const BAR_WIDTH = 2;
const BAR_HEIGHT = TRACK_HEIGHT - 4;

/**
 * Each bar is a pile of the shares of its time, running at the bottom.
 * @param {CanvasRenderingContext2D} context
 * @param {Track} track
 * @param {Span} window
 * @param {{left: number, width: number, floor: number, height: number}} place
 */
function paintBars(context, track, window, {left, width, floor, height}) {
    const count = Math.max(1, Math.floor(width / BAR_WIDTH));
    const bars = track.bars(window, count);
    const piled = new Float64Array(count);
    const heightOf = (/** @type {number} */ share) => Math.ceil(Math.min(1, share) * height);
    for (const state of [RUNNING, ...[...WAITS].reverse()]) {
        context.fillStyle = themeColor(state.color);
        bars.get(state)?.forEach((share, bar) => {
            const [x, next] = [bar, bar + 1].map(edge => Math.round(left + edge * width / count));
            const [low, high] = [heightOf(piled[bar]), heightOf(piled[bar] + share)];
            context.fillRect(x, floor - high, next - x, high - low);
            piled[bar] += share;
        });
    }
}

/**
 * Passes are see-through, so nested ones are darker, and those far below a pixel stay faint.
 * @param {CanvasRenderingContext2D} context
 * @param {Pass[]} passes
 * @param {Span} window
 * @param {{left: number, width: number, top: number}} place
 */
function paintPasses(context, passes, window, {left, width, top}) {
    const xOf = (/** @type {number} */ ns) =>
        left + width * Math.max(0, Math.min(1, (ns - window.from) / lengthOf(window)));
    context.fillStyle = themeColor('text');
    context.globalAlpha *= 0.5;
    for (const {from, to} of passes) {
        context.fillRect(xOf(from), top + 2, xOf(to) - xOf(from), PASS_HEIGHT - 3);
    }
}

/**
 * @param {Surface} surface
 * @param {TimelinePicture} picture
 */
export function paintTimeline(surface, picture) {
    const {tracks, passes, window, nameWidth, range, thread, cursor} = picture;
    const height = Math.max(1, tracks.length) * TRACK_HEIGHT;
    const width = surface.width() - nameWidth;
    const {context, top, bottom} = surface.begin(height);
    const end = Math.min(tracks.length, bottom / TRACK_HEIGHT);
    for (let index = Math.floor(top / TRACK_HEIGHT); index < end; index++) {
        const track = tracks[index];
        const floor = (index + 1) * TRACK_HEIGHT - 1;
        context.globalAlpha = !thread || thread === track.title ? 1 : 0.35;
        context.fillStyle = themeColor(track.thread ? 'text' : 'muted');
        fillClippedText(context, track.title, 2, floor - TRACK_HEIGHT / 2 + 2, nameWidth - 8);
        context.fillStyle = themeColor('line');
        context.fillRect(nameWidth, floor, width, 1);
        const own = track.thread && passes.get(track.thread);
        const barHeight = passes.size > 0 ? TRACK_HEIGHT - PASS_HEIGHT - 1 : BAR_HEIGHT;
        paintBars(context, track, window, {left: nameWidth, width, floor, height: barHeight});
        paintPasses(
            context, own ?? [], window, {left: nameWidth, width, top: index * TRACK_HEIGHT});
    }
    context.strokeStyle = themeColor('accent');
    if (range) {
        const [left, right] = [range.from, range.to].map(ns => {
            const share = (ns - window.from) / lengthOf(window);
            return nameWidth + Math.max(0, Math.min(width - 1, share * width));
        });
        context.fillStyle = themeColor('panel');
        context.globalAlpha = 0.65;
        context.fillRect(nameWidth, 0, left - nameWidth, height);
        context.fillRect(right, 0, surface.width() - right, height);
        context.globalAlpha = 1;
        context.strokeRect(left, 0.5, right - left, height - 1);
    }
    if (cursor) {
        context.globalAlpha = 1;
        context.fillStyle = themeColor('accent');
        context.fillRect(cursor.x - 1, 0, 2, height);
        context.strokeRect(0.5, cursor.track * TRACK_HEIGHT + 0.5, nameWidth - 4, TRACK_HEIGHT - 1);
    }
}
