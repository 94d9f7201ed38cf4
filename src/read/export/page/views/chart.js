// The flame chart: one thread's stacks in order of time. It shows the selected range, so zooming it
// selects time, and the table follows.

import {Memo} from '../model/analysis.js';
import {forEachRun, visibleRuns} from '../model/runs.js';
import {lengthOf, moveSpan, roundSpan, spanText} from '../model/spans.js';
import {drawAxis, wheelMove} from '../ui/axis.js';
import {themeColor} from '../ui/colors.js';
import {dispatchKey, element, typedElement} from '../ui/dom.js';
import {BOX_HEIGHT, boxNear, paintBox} from '../ui/paint.js';
import {Surface} from '../ui/surface.js';
import {hideTooltip, showTooltip} from '../ui/tooltip.js';

import {showContextMenu} from './actions.js';
import {describeRun, stateTitle} from './describe.js';
import {boxColor} from './view.js';

/** @import {Analysis} from '../model/analysis.js' */
/** @import {Span, Timing} from '../model/data.js' */
/** @import {Run} from '../model/runs.js' */
/** @import {Update} from '../model/state.js' */

/** @typedef {{run: Run, x: number, width: number}} PlacedRun */

const SHORTEST_PAN = 4;

/**
 * Moving up and down stays at one time, where it can.
 * @param {Run} run
 */
function momentOf({depth, from, to}, ns = from) {
    return `${depth}_${Math.round(ns > from && ns < to ? ns : (from + to) / 2)}`;
}

export class FlameChart {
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
        /** @type {PlacedRun|undefined} */
        this.hovered = undefined;
        /** @type {{x: number, span: Span, hasMoved: boolean}|null} */
        this.drag = null;
        /** The range before it was rounded, so that small steps add up. */
        this.unrounded = {range: '', span: timing.span};
        this.revealed = '';

        const scroller = element('chart');
        this.surface = new Surface(scroller, () => this.draw());
        this.surface.sendDragsTo(this);
        const {canvas} = this.surface;
        canvas.addEventListener('pointerleave', () => this.hover(undefined));
        canvas.addEventListener('contextmenu', event => {
            const func = this.funcOf(this.placedAt(event)?.run);
            showContextMenu(event, analysis, update, func);
        });
        scroller.addEventListener('wheel', event => {
            this.move(wheelMove(event, this.surface.pointOf(event).x / this.surface.width()));
        });
        scroller.addEventListener('keydown', event => this.press(event));
    }

    track() {
        const thread = this.analysis.thread();
        return this.analysis.tracks().find(({title}) => !thread || title === thread);
    }

    span() {
        return this.analysis.range() ?? this.timing.span;
    }

    /** @param {Run|undefined} run */
    funcOf(run) {
        return this.analysis.shape().tree.func[run?.node ?? 0];
    }

    /** @returns {PlacedRun[][]} By depth, from left to right. */
    levels() {
        const [track, shape, span] = [this.track(), this.analysis.shape(), this.span()];
        const width = Math.max(1, this.surface.width());
        return this.memo.get('levels', [track, shape, span.from, span.to, width], () => {
            const pixelNs = lengthOf(span) / width;
            /** @param {Run} run */
            const place = run => {
                const x = Math.max(0, (run.from - span.from) / pixelNs);
                const right = Math.min(width, (run.to - span.from) / pixelNs);
                return {run, x, width: Math.max(1, right - x)};
            };
            const levels = track ? visibleRuns(track, shape, span, pixelNs) : [];
            return levels.map(level => level.map(place));
        });
    }

    /**
     * @param {number} depth
     * @param {number} ns
     */
    runNear(depth, ns) {
        const level = this.levels()[depth] ?? [];
        return (level.find(({run}) => run.to >= ns) ?? level.at(-1))?.run;
    }

    cursor() {
        const [depth, ns] = this.analysis.state.moment.split('_').map(Number);
        const run = this.runNear(depth, ns);
        return run && run.from <= ns + 1 && run.to >= ns - 1 ? run : undefined;
    }

    selected() {
        const run = this.cursor();
        const description = run && describeRun(this.analysis, this.timing, run);
        return description ? {func: this.funcOf(run), description} : null;
    }

    /** @param {Uint8Array} matches */
    placesOf(matches) {
        const track = this.track();
        /** @type {Run[]} */
        const runs = [];
        if (track) {
            forEachRun(
                track, this.analysis.shape(), run => matches[this.funcOf(run)] && runs.push(run));
        }
        return runs.sort((a, b) => a.from - b.from).map(run => () => {
            const around = moveSpan(this.timing, run, {factor: 5});
            return {range: this.rangeText(around), moment: momentOf(run)};
        });
    }

    /** @param {Span|null} span */
    rangeText(span) {
        return spanText(span && roundSpan(this.timing, span, lengthOf(span) / 500));
    }

    /**
     * A sample is at the end of its time, so both ends are rounded up.
     * @param {Run|undefined} run
     */
    zoomTo(run) {
        if (run) {
            const range = spanText(roundSpan(this.timing, run, 0, Math.ceil));
            this.update({range, moment: momentOf(run)});
        }
    }

    /**
     * @param {Parameters<typeof moveSpan>[2]|null} move
     * @param {Span} [start]
     */
    move(move, start) {
        if (move) {
            const isKnown = this.unrounded.range === this.analysis.state.range;
            const span =
                moveSpan(this.timing, start ?? (isKnown ? this.unrounded.span : this.span()), move);
            this.unrounded = {range: this.rangeText(span), span: span ?? this.timing.span};
            this.update({range: this.unrounded.range}, 'chart');
        }
    }

    /** @param {PointerEvent} event */
    startDrag(event) {
        if (event.button === 0) {
            this.drag = {x: event.clientX, span: this.span(), hasMoved: false};
            this.surface.canvas.setPointerCapture(event.pointerId);
        }
    }

    /** @param {PointerEvent} event */
    movePointer(event) {
        const {drag} = this;
        if (drag && (drag.hasMoved || Math.abs(event.clientX - drag.x) >= SHORTEST_PAN)) {
            drag.hasMoved = true;
            this.move({shift: (drag.x - event.clientX) / this.surface.width()}, drag.span);
            return;
        }
        const placed = this.placedAt(event);
        this.hover(placed);
        if (placed) {
            showTooltip(event, describeRun(this.analysis, this.timing, placed.run));
        }
    }

    /** @param {PointerEvent} event */
    endDrag(event) {
        if (this.drag?.hasMoved === false) {
            this.zoomTo(this.placedAt(event)?.run);
        }
        this.drag = null;
    }

    /** @param {PlacedRun|undefined} placed */
    hover(placed) {
        hideTooltip();
        if (placed !== this.hovered) {
            this.hovered = placed;
            this.surface.canvas.style.cursor = placed ? 'pointer' : '';
            this.draw();
        }
    }

    /** @param {MouseEvent} event */
    placedAt(event) {
        return boxNear(this.levels(), this.surface.pointOf(event));
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const cursor = this.cursor();
        const depth = cursor?.depth ?? 0;
        const level = (this.levels()[depth] ?? []).map(({run}) => run);
        const index = cursor ? level.indexOf(cursor) : -1;
        const ns = cursor ? Number(this.analysis.state.moment.split('_')[1]) : this.span().from;
        /** @param {Run|undefined} run */
        const select = run => run && this.update({moment: momentOf(run, ns)}, 'cursor');
        /** @param {number} step */
        const sideways = step =>
            event.shiftKey ? this.move({shift: step / 4}) : select(level[index + step]);
        dispatchKey(event, {
            'ArrowLeft': () => sideways(-1),
            'ArrowRight': () => sideways(1),
            'ArrowUp': () => select(this.runNear(depth - 1, ns)),
            'ArrowDown': () => select(this.runNear(cursor ? depth + 1 : 0, ns)),
            'Enter': () => this.zoomTo(cursor),
            'Backspace': () => this.move({factor: 4}),
            '+': () => this.move({factor: 0.5}),
            '=': () => this.move({factor: 0.5}),
            '-': () => this.move({factor: 2}),
        });
    }

    show() {
        const title = this.track()?.title ?? '';
        const hasChoice = !this.analysis.thread() && this.analysis.tracks().length > 1;
        element('chart-thread').textContent =
            hasChoice ? `${title}, the busiest. Click a name in the timeline for another.` : title;
        this.draw();
        if (this.revealed !== this.analysis.state.moment) {
            this.revealed = this.analysis.state.moment;
            this.surface.reveal((this.cursor()?.depth ?? 0) * BOX_HEIGHT, BOX_HEIGHT);
        }
    }

    draw() {
        const levels = this.levels();
        const {context, top, bottom} = this.surface.begin(levels.length * BOX_HEIGHT);
        const ink = themeColor('text');
        const cursor = this.cursor();
        for (const placed of levels.slice(Math.floor(top / BOX_HEIGHT), bottom / BOX_HEIGHT + 1)
                 .flat()) {
            const {run} = placed;
            const func = this.funcOf(run);
            const {shortName, baseName} = this.analysis.profile.functions[func];
            const group = this.timing.groups[this.timing.group[run.row]];
            paintBox(context, placed, run.depth, {
                name: func ? shortName : stateTitle(group),
                baseName: func   ? baseName :
                    group.holder ? `held by ${group.holder}` :
                                   undefined,
                color: func ? boxColor(this.analysis, func) : themeColor(group.state.color),
                ink,
                isOutlined: run === cursor || placed === this.hovered,
                isFaint: func === 0,
            });
        }
        drawAxis(typedElement('chart-axis', HTMLCanvasElement), this.surface.width(), this.span());
    }
}
