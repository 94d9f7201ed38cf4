// The flame graph: drawing, zooming, and moving by pointer and keyboard.

import {followTrail, trailOf} from '../model/boxes.js';
import {formatAmount, formatCount} from '../model/numbers.js';
import {neutralColor, themeColor} from '../ui/colors.js';
import {dispatchKey, element} from '../ui/dom.js';
import {BOX_HEIGHT, boxNear, paintBox} from '../ui/paint.js';
import {Surface} from '../ui/surface.js';
import {hideTooltip, showTooltip} from '../ui/tooltip.js';

import {matchingPlaces, showContextMenu} from './actions.js';
import {describeBox} from './describe.js';
import {boxColor} from './view.js';

/** @import {Analysis} from '../model/analysis.js' */
/** @import {Box} from '../model/boxes.js' */
/** @import {Update} from '../model/state.js' */

/**
 * @typedef {object} PlacedBox
 * @property {Box} box
 * @property {number} count Above 1, it stands for `box` and some narrower siblings after it.
 * @property {number} ns
 * @property {number} x
 * @property {number} width
 */

const NARROWEST_BOX = 0.5;
/** Narrow siblings are drawn as one, or they would pass for own time. A click shows them all. */
const MOST_IN_BUNDLE = 100;
const NARROWEST_BUNDLE = 4;

/** @param {Box[]} siblings */
function widthNs(siblings) {
    return siblings.reduce((sum, box) => sum + box.total.ns, 0);
}

/**
 * @param {Box[]} siblings
 * @param {number} originNs
 * @param {number} scale Pixels for each nanosecond.
 */
function placeSiblings(siblings, originNs, scale) {
    /** @type {PlacedBox[]} */
    const placed = [];
    for (const box of siblings.filter(sibling => sibling.total.ns > 0)) {
        const {ns} = box.total;
        const last = placed.at(-1);
        const hasRoom = last && (last.count < MOST_IN_BUNDLE || last.width < NARROWEST_BUNDLE);
        if (hasRoom && last.box.total.ns * scale < NARROWEST_BOX) {
            last.count++;
            last.ns += ns;
            last.width += ns * scale;
        } else {
            placed.push(
                {box, count: 1, ns, x: (box.startNs - originNs) * scale, width: ns * scale});
        }
    }
    return placed.filter(({width}) => width >= NARROWEST_BOX);
}

export class FlameGraph {
    /**
     * @param {Analysis} analysis
     * @param {Update} update
     */
    constructor(analysis, update) {
        this.analysis = analysis;
        this.update = update;
        /** @type {PlacedBox[][]} By depth, from left to right. */
        this.levels = [];
        /** @type {PlacedBox|undefined} */
        this.hovered = undefined;
        /** The function that the pointer is on in the table. */
        this.lit = -1;
        this.revealed = '';
        this.zoomDepth = 0;

        const scroller = element('flame');
        this.surface = new Surface(scroller, () => this.draw());
        scroller.addEventListener('mousemove', event => this.hover(event));
        scroller.addEventListener('mouseleave', () => this.hover(null));
        scroller.addEventListener('click', event => {
            const placed = this.placedAt(event);
            this.zoom(placed?.box, placed?.count);
        });
        scroller.addEventListener('contextmenu', event => {
            const placed = this.placedAt(event);
            showContextMenu(event, analysis, update, placed?.count === 1 ? placed.box.func : 0);
        });
        scroller.addEventListener('keydown', event => this.press(event));
    }

    show() {
        this.draw();
        if (this.revealed !== this.analysis.state.at) {
            this.revealed = this.analysis.state.at;
            this.surface.reveal(this.cursor().depth * BOX_HEIGHT, BOX_HEIGHT);
        }
    }

    selected() {
        const box = this.cursor();
        return {func: box.func, description: describeBox(this.analysis, box)};
    }

    /** @param {Uint8Array} matches */
    placesOf(matches) {
        return matchingPlaces(this.analysis, matches);
    }

    /** @param {number} func */
    light(func) {
        this.lit = func;
        this.paint();
    }

    /** @param {string} trail */
    boxAt(trail) {
        const path =
            followTrail(this.analysis.profile.functions, this.analysis.root(), trail).path();
        return path.filter(box => box.total.ns > 0).at(-1) ?? path[0];
    }

    cursor() {
        return this.boxAt(this.analysis.state.at);
    }

    /** The siblings that fill the width: those of the state, unless the cursor is lost there. */
    zoomed() {
        const [trail, count] = this.analysis.state.zoom.split('*');
        const first = this.boxAt(trail);
        const siblings = first.parent?.children() ?? [first];
        const rank = siblings.indexOf(first);
        const zoomed = siblings.slice(rank, rank + Math.max(1, Number(count) || 1));

        const cursor = this.cursor();
        const path = cursor.path();
        if (first.path().includes(cursor)) {
            return zoomed;
        }
        const widestNs = cursor.total.ns * this.surface.width() / NARROWEST_BUNDLE;
        if (zoomed.includes(path[first.depth]) && widthNs(zoomed) <= widestNs) {
            return zoomed;
        }
        return [path.slice(first.depth).find(box => box.total.ns <= widestNs) ?? cursor];
    }

    /** @param {Box|null|undefined} box */
    zoom(box, count = 1) {
        if (box) {
            const at = trailOf(this.analysis.profile.functions, box);
            this.update({zoom: count > 1 ? `${at}*${count}` : at, at});
        }
    }

    /** @param {Box|null|undefined} box */
    moveCursor(box) {
        if (box) {
            this.update({at: trailOf(this.analysis.profile.functions, box)}, 'cursor');
        }
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const cursor = this.cursor();
        const zoomed = this.zoomed()[0];
        const level = (this.levels[cursor.depth] ?? []).map(placed => placed.box);
        const index = level.indexOf(cursor);
        const siblings = cursor.parent?.children() ?? [];
        const rank = siblings.indexOf(cursor);
        dispatchKey(event, {
            ArrowUp: () => this.moveCursor(cursor.parent),
            ArrowDown: () =>
                this.moveCursor(zoomed.path()[cursor.depth + 1] ?? cursor.children()[0]),
            ArrowLeft: () => this.moveCursor(siblings[rank - 1] ?? level[index - 1]),
            ArrowRight: () => this.moveCursor(siblings[rank + 1] ?? level[index + 1]),
            Enter: () => this.zoom(cursor),
            Backspace: () => this.zoom(zoomed.parent),
        });
    }

    /** @param {MouseEvent|null} event */
    hover(event) {
        const placed = event ? this.placedAt(event) : undefined;
        if (!event || !placed) {
            hideTooltip();
        } else if (placed.count > 1) {
            showTooltip(
                event,
                {title: this.nameOf(placed), facts: [['Together', formatAmount(placed.ns)]]});
        } else {
            showTooltip(event, describeBox(this.analysis, placed.box));
        }
        if (placed !== this.hovered) {
            this.hovered = placed;
            this.surface.canvas.style.cursor = placed ? 'pointer' : '';
            this.paint();
        }
    }

    /** @param {PlacedBox} placed */
    nameOf({box, count}) {
        const {shortName} = this.analysis.profile.functions[box.func];
        return count > 1 ? formatCount(count, 'narrow frame') : shortName;
    }

    /** @param {MouseEvent} event */
    placedAt(event) {
        return boxNear(this.levels, this.surface.pointOf(event));
    }

    draw() {
        const width = this.surface.width();
        const zoomed = this.zoomed();
        const scale = width / widthNs(zoomed);
        const place = (/** @type {Box[]} */ boxes) =>
            placeSiblings(boxes, zoomed[0].startNs, scale);
        const above = zoomed[0].path().slice(0, -1);
        this.zoomDepth = above.length;
        this.levels = above.map(box => [{box, count: 1, ns: box.total.ns, x: 0, width}]);
        for (let level = place(zoomed); level.length > 0;) {
            this.levels.push(level);
            level = level.flatMap(({box, count}) => count === 1 ? place(box.children()) : []);
        }
        this.paint();
    }

    paint() {
        const {context, top, bottom} = this.surface.begin(this.levels.length * BOX_HEIGHT);
        const ink = themeColor('text');
        const cursor = this.analysis.state.at || this.surface.hasKeyboard() ? this.cursor() : null;
        const inView = this.levels.slice(Math.floor(top / BOX_HEIGHT), bottom / BOX_HEIGHT + 1);
        for (const placed of inView.flat()) {
            const {box, count} = placed;
            paintBox(context, placed, box.depth, {
                name: this.nameOf(placed),
                baseName: count > 1 ? undefined :
                                      this.analysis.profile.functions[box.func].baseName,
                color: count > 1 ? neutralColor() : boxColor(this.analysis, box.func, box.total),
                ink,
                isOutlined: box === cursor || placed === this.hovered || box.func === this.lit,
                isFaint: box.depth < this.zoomDepth,
                waitingShare: count > 1 ? 0 : box.total.waiting / box.total.ns,
            });
        }
    }
}
