// One track per thread, on which a time range, a thread or a pass are chosen.

import {Memo} from '../model/analysis.js';
import {clamp, formatSpan, formatTime} from '../model/numbers.js';
import {passAt, passesByThread} from '../model/passes.js';
import {lengthOf, moveSpan, parseSpan, roundSpan, spanText} from '../model/spans.js';
import {onlyEntry, parseOnlyEntry} from '../model/splits.js';
import {foldSmallTracks} from '../model/tracks.js';
import {drawAxis, wheelMove} from '../ui/axis.js';
import {dispatchKey, element, typedElement} from '../ui/dom.js';
import {Surface} from '../ui/surface.js';
import {hideTooltip, showTooltip} from '../ui/tooltip.js';

import {describeMoment, describePass, describeTrack} from './describe.js';
import {paintMemory} from './memory.js';
import {paintTimeline, PASS_HEIGHT, TRACK_HEIGHT} from './timeline_paint.js';

/** @import {Analysis} from '../model/analysis.js' */
/** @import {Pass, Span, Timing} from '../model/data.js' */
/** @import {Update} from '../model/state.js' */
/** @import {Track} from '../model/tracks.js' */

const SHORTEST_DRAG = 3;
const KEY_STEPS = 50;

export class Timeline {
    /**
     * @param {Analysis} analysis
     * @param {Timing} timing
     * @param {Update} update
     */
    constructor(analysis, timing, update) {
        this.analysis = analysis;
        this.timing = timing;
        this.update = update;
        this.memo = new Memo();
        /** @type {{x: number, range: Span|null}|null} */
        this.drag = null;
        /** The keyboard's place. Times are in steps across the width. */
        this.cursor = {track: 0, step: 0, anchor: 0};

        const scroller = element('timeline');
        this.surface = new Surface(scroller, () => this.draw());
        this.surface.sendDragsTo(this);
        const {canvas} = this.surface;
        canvas.addEventListener('dblclick', event => {
            if (this.surface.pointOf(event).x >= this.nameWidth()) {
                this.zoomIn();
            }
        });
        scroller.addEventListener('wheel', event => {
            const ns = this.timeAt(this.surface.pointOf(event).x) - this.window().from;
            this.move(wheelMove(event, clamp(ns / lengthOf(this.window()), 0, 1)), 'timeline');
        });
        scroller.addEventListener('keydown', event => this.press(event));
        scroller.addEventListener('blur', hideTooltip);
        element('zoom-in').onclick = () => this.zoomIn();
        element('zoom-out').onclick = () => this.move({factor: 4});
        element('small-tracks').onclick = () => update({allTracks: !analysis.state.allTracks});
    }

    folded() {
        const [tracks, thread] = [this.analysis.tracks(), this.analysis.thread()];
        return this.memo.get('folded', [tracks, thread], () => foldSmallTracks(tracks, thread));
    }

    tracks() {
        return this.analysis.state.allTracks ? this.analysis.tracks() : this.folded().shown;
    }

    passes() {
        const {region, label} = this.analysis.state;
        return this.memo.get(
            'passes', [region, label], () => passesByThread(this.timing, {region, label}));
    }

    /**
     * @param {Track|undefined} track
     * @param {number} x
     */
    passAt(track, x, pixels = 2) {
        const passes = track?.thread && this.passes().get(track.thread);
        return passAt(passes ?? [], this.timeAt(x), pixels * this.pixelNs(), this.window());
    }

    /** @param {{x: number, y: number}} point */
    passUnder({x, y}) {
        const isInStrip = x >= this.nameWidth() && y % TRACK_HEIGHT < PASS_HEIGHT;
        return isInStrip ? this.passAt(this.tracks()[Math.floor(y / TRACK_HEIGHT)], x) : undefined;
    }

    /** The views then show its thread, region and time. */
    choosePass(/** @type {Pass|undefined} */ pass) {
        if (pass) {
            const only = [...this.onlyOfOtherSplits(), onlyEntry('thread', pass.thread.title)];
            // A sample stands for the time before it, so one at the very end is within the pass.
            const range = spanText({from: pass.from + 1, to: pass.to + 1});
            this.update({only, range, region: pass.regions.at(-1)});
        }
    }

    onlyOfOtherSplits() {
        return this.analysis.state.only.filter(entry => parseOnlyEntry(entry).split !== 'thread');
    }

    window() {
        return parseSpan(this.analysis.state.window) ?? this.timing.span;
    }

    nameWidth() {
        return element('timeline-tools').offsetWidth;
    }

    pixelNs() {
        return lengthOf(this.window()) / (this.surface.width() - this.nameWidth());
    }

    /** @param {number} x */
    timeAt(x) {
        return this.window().from + (x - this.nameWidth()) * this.pixelNs();
    }

    /** @param {number} step */
    xOfStep(step) {
        return this.nameWidth() + (this.surface.width() - this.nameWidth()) * step / KEY_STEPS;
    }

    /**
     * @param {number} oneX
     * @param {number} otherX
     */
    rangeBetween(oneX, otherX) {
        const [from, to] = [Math.min(oneX, otherX), Math.max(oneX, otherX)].map(
            x => this.timeAt(clamp(x, this.nameWidth(), this.surface.width())));
        const isEmpty = to - from < SHORTEST_DRAG * this.pixelNs();
        const round = (/** @type {typeof Math.round} */ way) =>
            roundSpan(this.timing, {from, to}, 5 * this.pixelNs(), way);
        // A range that is dragged to an end must not stop short of it.
        return isEmpty ? null : {
            from: round(from <= this.window().from ? Math.floor : Math.round).from,
            to: round(to >= this.window().to - 1 ? Math.ceil : Math.round).to,
        };
    }

    /**
     * @param {Parameters<typeof moveSpan>[2]|null} move
     * @param {string} [gesture]
     */
    move(move, gesture) {
        if (move) {
            const span = moveSpan(this.timing, this.window(), move);
            const whole = span && {from: Math.round(span.from), to: Math.round(span.to)};
            this.update({window: spanText(whole)}, gesture);
        }
    }

    /** To the selected range, if that does not fill the timeline yet. */
    zoomIn() {
        const {range, window} = this.analysis.state;
        if (range && range !== window) {
            this.update({window: range});
        } else {
            this.move({factor: 0.25});
        }
    }

    /** @param {Track|undefined} track */
    toggleThread(track) {
        const only = this.onlyOfOtherSplits();
        if (track?.thread === null) {
            this.update({allTracks: true});
        } else if (track) {
            const isChosen = track.title === this.analysis.thread();
            this.update({only: isChosen ? only : [...only, onlyEntry('thread', track.title)]});
        }
    }

    /** @param {PointerEvent} event */
    startDrag(event) {
        const {x, y} = this.surface.pointOf(event);
        if (event.button === 0 && x < this.nameWidth()) {
            this.toggleThread(this.tracks()[Math.floor(y / TRACK_HEIGHT)]);
        } else if (event.button === 0) {
            this.drag = {x, range: null};
            this.surface.canvas.setPointerCapture(event.pointerId);
        }
    }

    /** @param {PointerEvent} event */
    movePointer(event) {
        const {x, y} = this.surface.pointOf(event);
        const track = this.tracks()[Math.floor(y / TRACK_HEIGHT)];
        const pass = this.passUnder({x, y});
        this.surface.canvas.style.cursor = pass || x < this.nameWidth() ? 'pointer' : '';
        hideTooltip();
        if (this.drag) {
            const range = this.drag.range = this.rangeBetween(this.drag.x, x);
            this.draw();
            if (range) {
                const facts = [['Length', formatTime(lengthOf(range))]];
                showTooltip(event, {title: formatSpan(range), facts});
            }
        } else if (pass) {
            showTooltip(event, describePass(pass));
        } else if (track) {
            showTooltip(
                event, x < this.nameWidth() ? describeTrack(track) : this.describe(track, x));
        }
    }

    /**
     * @param {Track} track
     * @param {number} x
     */
    describe(track, x) {
        return describeMoment(this.analysis, track, this.timeAt(x), this.pixelNs());
    }

    /** A click on a pass chooses it. Another outside the selected range clears that. */
    endDrag(/** @type {PointerEvent} */ event) {
        const {x, y} = this.surface.pointOf(event);
        const pass = this.drag && !this.rangeBetween(this.drag.x, x) && this.passUnder({x, y});
        if (pass) {
            this.drag = null;
            this.choosePass(pass);
        } else if (this.drag) {
            const [old, ns] = [this.analysis.range(), this.timeAt(x)];
            const kept = old && ns >= old.from && ns < old.to ? old : null;
            const range = spanText(this.rangeBetween(this.drag.x, x) ?? kept);
            this.drag = null;
            this.update({range});
        }
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        dispatchKey(event, {
            'ArrowLeft': () => this.moveCursor(0, -1, event.shiftKey),
            'ArrowRight': () => this.moveCursor(0, 1, event.shiftKey),
            'ArrowUp': () => this.moveCursor(-1, 0, false),
            'ArrowDown': () => this.moveCursor(1, 0, false),
            'Enter': () => this.toggleThread(this.tracks()[this.cursor.track]),
            'p': () => this.choosePass(this.passAt(
                this.tracks()[this.cursor.track], this.xOfStep(this.cursor.step),
                (this.xOfStep(1) - this.xOfStep(0)) / 2)),
            '+': () => this.zoomIn(),
            '=': () => this.zoomIn(),
            '-': () => this.move({factor: 4}),
        });
    }

    /**
     * @param {number} tracks
     * @param {number} steps
     * @param {boolean} selects
     */
    moveCursor(tracks, steps, selects) {
        const {cursor} = this;
        const step = clamp(cursor.step + steps, 0, KEY_STEPS);
        if (step !== cursor.step + steps && !selects) {
            this.move({shift: steps / KEY_STEPS}, 'timeline');
        }
        cursor.step = step;
        cursor.track = clamp(cursor.track + tracks, 0, this.tracks().length - 1);
        this.surface.reveal(cursor.track * TRACK_HEIGHT, TRACK_HEIGHT);
        if (selects) {
            const range = this.rangeBetween(this.xOfStep(cursor.anchor), this.xOfStep(step));
            this.update({range: spanText(range)}, 'range');
            return;
        }
        cursor.anchor = step;
        this.draw();
        const track = this.tracks()[cursor.track];
        const {left, top} = this.surface.sheet.getBoundingClientRect();
        const x = this.xOfStep(step);
        if (track) {
            const point = {clientX: left + x, clientY: top + (cursor.track + 0.5) * TRACK_HEIGHT};
            showTooltip(point, this.describe(track, x));
        }
    }

    show() {
        const {smallCount} = this.folded();
        element('small-tracks').hidden = smallCount === 0;
        element('small-tracks').textContent =
            `${this.analysis.state.allTracks ? '−' : '+'}${smallCount} small`;
        typedElement('zoom-out', HTMLButtonElement).disabled = !this.analysis.state.window;
        this.draw();
    }

    draw() {
        const [window, nameWidth] = [this.window(), this.nameWidth()];
        paintTimeline(this.surface, {
            tracks: this.tracks(),
            passes: this.passes(),
            window,
            nameWidth,
            range: this.drag?.range ?? this.analysis.range(),
            thread: this.analysis.thread(),
            cursor: this.surface.hasKeyboard() ?
                {track: this.cursor.track, x: this.xOfStep(this.cursor.step)} :
                null,
        });
        if (this.timing.memory.time.length > 0) {
            paintMemory(
                typedElement('memory', HTMLCanvasElement), this.timing.memory,
                {window, nameWidth, width: this.surface.width()});
        }
        drawAxis(typedElement('axis', HTMLCanvasElement), this.surface.width() - nameWidth, window);
    }
}
