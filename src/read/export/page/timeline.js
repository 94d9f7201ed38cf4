// One track per thread, on which a time range and a thread are chosen.

import {themeColor} from './colors.js';
import {dispatchKey, element, typedElement} from './dom.js';
import {clamp, formatShare, formatTime} from './numbers.js';
import {fillClippedText, resetCanvas, Surface} from './surface.js';
import {hideTooltip, showTooltip} from './tooltip.js';

/** @import {Timing} from './data.js' */
/** @import {SliceRange} from './selection.js' */

/** @typedef {{thread: number, rows: number[], cpuNs: number, waitingNs: number}} Track */

const TRACK_HEIGHT = 22;
const AXIS_HEIGHT = 20;
const NAME_WIDTH = 170;
const TICK_SPACING = 80;
const SHORTEST_DRAG = 3;
const KEY_STEPS = 50;

export class Timeline {
    /**
     * @param {Timing} timing
     * @param {() => void} onChange Called when the range or the thread has changed.
     */
    constructor(timing, onChange) {
        this.timing = timing;
        this.onChange = onChange;
        /** @type {SliceRange|null} */
        this.range = null;
        /** @type {number|null} */
        this.thread = null;
        /** @type {Track[]} */
        this.tracks = [];
        /** @type {number|null} */
        this.dragStartX = null;
        this.cursor = {track: 0, slice: 0, anchor: 0};

        const scroller = element('timeline');
        this.surface = new Surface(scroller, () => this.draw());
        this.surface.canvas.addEventListener('pointerdown', event => this.startDrag(event));
        this.surface.canvas.addEventListener('pointermove', event => this.movePointer(event));
        this.surface.canvas.addEventListener('pointerup', event => this.endDrag(event));
        this.surface.canvas.addEventListener('pointercancel', () => this.choose(null, this.thread));
        scroller.addEventListener('pointerleave', hideTooltip);
        scroller.addEventListener('keydown', event => this.press(event));
    }

    /** @param {boolean[]} passes By group. */
    show(passes) {
        const {rows, groups, threads} = this.timing;
        /** @type {Track[]} */
        const tracks = threads.map((_, thread) => ({thread, rows: [], cpuNs: 0, waitingNs: 0}));
        rows.group.forEach((group, row) => {
            if (passes[group]) {
                const track = tracks[groups.thread[group]];
                track.rows.push(row);
                track[groups.waiting[group] ? 'waitingNs' : 'cpuNs'] += rows.ns[row];
            }
        });
        this.tracks = tracks.filter(track => track.rows.length > 0);
        this.tracks.sort((a, b) => b.cpuNs - a.cpuNs);
        this.draw();
    }

    /** @param {number} thread */
    threadName(thread) {
        const {name, tid, pid} = this.timing.threads[thread];
        return tid === 0 ? `process ${pid}` : `${name} (${tid})`;
    }

    /** @param {SliceRange} range */
    rangeName({from, to}) {
        const {sliceNs} = this.timing;
        return `${formatTime(from * sliceNs, sliceNs)} to ${formatTime(to * sliceNs, sliceNs)}`;
    }

    /**
     * @param {SliceRange|null} range
     * @param {number|null} thread
     */
    choose(range, thread) {
        this.dragStartX = null;
        this.range = range;
        this.thread = thread;
        this.draw();
        this.onChange();
    }

    /** @param {Track|undefined} track */
    toggleThread(track) {
        if (track) {
            this.choose(this.range, track.thread === this.thread ? null : track.thread);
        }
    }

    sliceWidth() {
        return (this.surface.width() - NAME_WIDTH) / this.timing.sliceCount;
    }

    /** @param {number} slice */
    xOf(slice) {
        return NAME_WIDTH + slice * this.sliceWidth();
    }

    /**
     * @param {number} startX
     * @param {number} endX
     */
    draggedRange(startX, endX) {
        if (Math.abs(endX - startX) < SHORTEST_DRAG) {
            return null;
        }
        const [start, end] = [startX, endX].map(x => (x - NAME_WIDTH) / this.sliceWidth());
        return this.rangeBetween(Math.round(start), Math.round(end));
    }

    /**
     * @param {number} one
     * @param {number} other
     * @returns {SliceRange|null}
     */
    rangeBetween(one, other) {
        const from = Math.max(0, Math.min(one, other));
        const to = Math.min(this.timing.sliceCount, Math.max(one, other));
        return from < to ? {from, to} : null;
    }

    /** @param {PointerEvent} event */
    startDrag(event) {
        const {x, y} = this.surface.pointOf(event);
        if (event.button !== 0) {
            return;
        }
        if (x < NAME_WIDTH) {
            this.toggleThread(this.tracks[Math.floor(y / TRACK_HEIGHT)]);
            return;
        }
        this.dragStartX = x;
        this.surface.canvas.setPointerCapture(event.pointerId);
    }

    /** @param {PointerEvent} event */
    movePointer(event) {
        const {x, y} = this.surface.pointOf(event);
        const track = this.tracks[Math.floor(y / TRACK_HEIGHT)];
        this.surface.canvas.style.cursor = x < NAME_WIDTH ? 'pointer' : '';
        hideTooltip();
        if (this.dragStartX !== null) {
            this.range = this.draggedRange(this.dragStartX, x);
            this.draw();
            if (this.range) {
                showTooltip(event, {title: this.rangeName(this.range), facts: []});
            }
        } else if (track && x < NAME_WIDTH) {
            showTooltip(event, this.describe(track));
        }
    }

    /** @param {PointerEvent} event */
    endDrag(event) {
        if (this.dragStartX !== null) {
            hideTooltip();
            const endX = this.surface.pointOf(event).x;
            this.choose(this.draggedRange(this.dragStartX, endX), this.thread);
        }
    }

    /** @param {Track} track */
    describe({thread, cpuNs, waitingNs}) {
        const {sliceNs, sliceCount, threads} = this.timing;
        const busy = formatShare(cpuNs, sliceNs * sliceCount);
        const facts = [
            ['Process', String(threads[thread].pid)],
            ['CPU', `${formatTime(cpuNs)} (${busy} of a core)`],
        ];
        if (waitingNs > 0) {
            facts.push(['Waiting', formatTime(waitingNs)]);
        }
        return {title: this.threadName(thread), facts};
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        dispatchKey(event, {
            ArrowLeft: () => this.stepInTime(-1, event.shiftKey),
            ArrowRight: () => this.stepInTime(1, event.shiftKey),
            ArrowUp: () => this.stepToTrack(this.cursor.track - 1),
            ArrowDown: () => this.stepToTrack(this.cursor.track + 1),
            Enter: () => this.toggleThread(this.tracks[this.cursor.track]),
        });
    }

    /**
     * @param {number} direction
     * @param {boolean} selects
     */
    stepInTime(direction, selects) {
        const {sliceCount} = this.timing;
        const step = direction * Math.ceil(sliceCount / KEY_STEPS);
        this.cursor.slice = clamp(this.cursor.slice + step, 0, sliceCount);
        if (selects) {
            this.choose(this.rangeBetween(this.cursor.anchor, this.cursor.slice), this.thread);
        } else {
            this.cursor.anchor = this.cursor.slice;
            this.draw();
        }
    }

    /** @param {number} index */
    stepToTrack(index) {
        this.cursor.track = clamp(index, 0, this.tracks.length - 1);
        this.surface.reveal(this.cursor.track * TRACK_HEIGHT, TRACK_HEIGHT);
        this.draw();
    }

    draw() {
        const height = Math.max(1, this.tracks.length) * TRACK_HEIGHT;
        const {context, top, bottom} = this.surface.begin(height);
        const end = Math.min(this.tracks.length, bottom / TRACK_HEIGHT);
        for (let index = Math.floor(top / TRACK_HEIGHT); index < end; index++) {
            this.drawTrack(context, this.tracks[index], index * TRACK_HEIGHT);
        }
        context.strokeStyle = themeColor('accent');
        if (this.range) {
            const [left, right] = [this.xOf(this.range.from), this.xOf(this.range.to)];
            context.fillStyle = themeColor('panel');
            context.globalAlpha = 0.65;
            context.fillRect(NAME_WIDTH, 0, left - NAME_WIDTH, height);
            context.fillRect(right, 0, this.surface.width() - right, height);
            context.globalAlpha = 1;
            context.strokeRect(left, 0.5, right - left, height - 1);
        }
        if (this.surface.hasKeyboard()) {
            context.fillStyle = themeColor('accent');
            context.fillRect(this.xOf(this.cursor.slice) - 1, 0, 2, height);
            const y = this.cursor.track * TRACK_HEIGHT;
            context.strokeRect(0.5, y + 0.5, NAME_WIDTH - 6, TRACK_HEIGHT - 1);
        }
        this.drawAxis();
    }

    /**
     * The share of each bar's time that a track spent on the CPU, and waiting.
     * @param {Track} track
     * @param {number} slicesPerBar
     */
    barsOf(track, slicesPerBar) {
        const {rows, groups, sliceCount, sliceNs} = this.timing;
        const barCount = Math.ceil(sliceCount / slicesPerBar);
        const cpu = new Float64Array(barCount);
        const waiting = new Float64Array(barCount);
        for (const row of track.rows) {
            const bars = groups.waiting[rows.group[row]] ? waiting : cpu;
            const share = rows.ns[row] / rows.slices[row] / sliceNs / slicesPerBar;
            for (let step = 0; step < rows.slices[row]; step++) {
                bars[Math.floor((rows.slice[row] + step) / slicesPerBar)] += share;
            }
        }
        // A sample stands for the time before it, which may reach back into earlier bars.
        for (let bar = barCount - 1; bar > 0; bar--) {
            cpu[bar - 1] += Math.max(0, cpu[bar] - 1);
        }
        return {cpu, waiting};
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {Track} track
     * @param {number} y
     */
    drawTrack(context, track, y) {
        const floor = y + TRACK_HEIGHT - 1;
        context.globalAlpha = this.thread === null || this.thread === track.thread ? 1 : 0.35;
        context.fillStyle = themeColor('text');
        const name = this.threadName(track.thread);
        fillClippedText(context, name, 2, y + TRACK_HEIGHT / 2 + 1, NAME_WIDTH - 12);
        context.fillStyle = themeColor('line');
        context.fillRect(NAME_WIDTH, floor, this.surface.width() - NAME_WIDTH, 1);

        const slicesPerBar = Math.max(1, Math.ceil(2 / this.sliceWidth()));
        const {cpu, waiting} = this.barsOf(track, slicesPerBar);
        const elapsed = waiting.map((share, bar) => share + cpu[bar]);
        for (const [color, bars] of Object.entries({waiting: elapsed, cpu})) {
            context.fillStyle = themeColor(color);
            bars.forEach((share, bar) => {
                const left = Math.round(this.xOf(bar * slicesPerBar));
                const right = Math.round(this.xOf((bar + 1) * slicesPerBar));
                const height = Math.ceil(Math.min(1, share) * (TRACK_HEIGHT - 4));
                context.fillRect(left, floor - height, right - left, height);
            });
        }
        context.globalAlpha = 1;
    }

    drawAxis() {
        const {sliceNs, sliceCount} = this.timing;
        const width = this.surface.width();
        const context = resetCanvas(typedElement('axis', HTMLCanvasElement), width, AXIS_HEIGHT);
        const leastStep = TICK_SPACING / this.sliceWidth() * sliceNs;
        const power = 10 ** Math.floor(Math.log10(leastStep));
        const step = power * ([1, 2, 5].find(factor => factor * power >= leastStep) ?? 10);
        context.font = '11px system-ui, sans-serif';
        context.fillStyle = themeColor('muted');
        context.fillText('Drag to select time', 2, AXIS_HEIGHT / 2);
        for (let ns = 0; ns < sliceNs * sliceCount; ns += step) {
            const x = Math.round(this.xOf(ns / sliceNs));
            context.fillRect(x, 5, 1, AXIS_HEIGHT - 9);
            if (x + TICK_SPACING / 2 < width) {
                context.fillText(formatTime(ns, step), x + 4, AXIS_HEIGHT / 2 + 1);
            }
        }
    }
}
