// The flame graph: drawing, zooming, and moving by pointer and keyboard.

import {neutralColor, themeColor, waitingColor} from './colors.js';
import {dispatchKey, element} from './dom.js';
import {formatCount, formatTime} from './numbers.js';
import {fillClippedText, Surface} from './surface.js';
import {hideTooltip, showTooltip} from './tooltip.js';

/** @import {Box} from './boxes.js' */
/** @import {Description} from './tooltip.js' */

/**
 * @typedef {object} BoxStyle
 * @property {(box: Box) => string} name
 * @property {(box: Box) => string} color
 * @property {(box: Box) => Description} describe
 */

/**
 * @typedef {object} PlacedBox
 * @property {Box} box
 * @property {number} x
 * @property {number} ns
 * @property {number} width
 * @property {number} count Above 1, it stands for `box` and the narrower siblings after it.
 */

const BOX_HEIGHT = 21;
const NARROWEST_BOX = 0.5;
const NARROWEST_NAMED_BOX = 24;
const WAITING_STRIPE_HEIGHT = 3;

export class FlameGraph {
    /**
     * @param {Box} root
     * @param {BoxStyle} style
     */
    constructor(root, style) {
        this.style = style;
        this.root = root;
        this.zoomed = root;
        this.cursor = root;
        /** @type {PlacedBox|undefined} */
        this.hovered = undefined;
        /** @type {Uint8Array|null} */
        this.matches = null;
        /** @type {PlacedBox[][]} By depth, from left to right. */
        this.levels = [];

        const scroller = element('flame');
        this.surface = new Surface(scroller, () => this.draw());
        scroller.addEventListener('mousemove', event => this.hover(event));
        scroller.addEventListener('mouseleave', () => this.hover(null));
        scroller.addEventListener('click', event => this.zoom(this.placedAt(event)?.box));
        scroller.addEventListener('keydown', event => this.press(event));
    }

    /**
     * Shows another graph, staying at the same place as far as it has one.
     * @param {Box} root
     */
    show(root) {
        this.root = root;
        this.zoomed = root.counterpartOf(this.zoomed);
        this.moveCursor(root.counterpartOf(this.cursor));
    }

    /** @param {Uint8Array|null} matches By function. */
    highlight(matches) {
        this.matches = matches;
        this.draw();
    }

    /** @param {Box|null|undefined} box */
    zoom(box) {
        if (box) {
            this.zoomed = box;
            this.moveCursor(box);
        }
    }

    /** @param {Box|null|undefined} box */
    moveCursor(box) {
        if (!box) {
            return;
        }
        const inView = box.path().includes(this.zoomed) || this.zoomed.path().includes(box);
        if (!inView) {
            this.zoomed = box;
        } else if (box.parent && !this.isVisibleUnder(box, this.zoomed)) {
            this.zoomed = this.isVisibleUnder(box, box.parent) ? box.parent : box;
        }
        this.cursor = box;
        const {title, facts} = this.style.describe(box);
        const status = [title, ...facts.map(fact => fact.join(' '))].join(' · ');
        element('status').textContent = status;
        this.draw();
        this.surface.reveal(box.depth * BOX_HEIGHT, BOX_HEIGHT);
    }

    /**
     * @param {Box} box
     * @param {Box} zoomed
     */
    isVisibleUnder(box, zoomed) {
        return this.surface.width() * box.total.ns / zoomed.total.ns >= NARROWEST_BOX;
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const level = (this.levels[this.cursor.depth] ?? []).map(placed => placed.box);
        const index = level.indexOf(this.cursor);
        const siblings = this.cursor.parent?.children() ?? [];
        const rank = siblings.indexOf(this.cursor);
        dispatchKey(event, {
            ArrowUp: () => this.moveCursor(this.cursor.parent),
            ArrowDown: () => this.moveCursor(this.childTowardsZoom()),
            ArrowLeft: () => this.moveCursor(siblings[rank - 1] ?? level[index - 1]),
            ArrowRight: () => this.moveCursor(siblings[rank + 1] ?? level[index + 1]),
            Enter: () => this.zoom(this.cursor),
            Backspace: () => this.zoom(this.zoomed.parent),
        });
    }

    childTowardsZoom() {
        return this.zoomed.path()[this.cursor.depth + 1] ?? this.cursor.children()[0];
    }

    /** @param {MouseEvent|null} event */
    hover(event) {
        const placed = event ? this.placedAt(event) : undefined;
        if (!event || !placed) {
            hideTooltip();
        } else if (placed.count > 1) {
            showTooltip(
                event, {title: this.nameOf(placed), facts: [['Total', formatTime(placed.ns)]]});
        } else {
            showTooltip(event, this.style.describe(placed.box));
        }
        if (placed !== this.hovered) {
            this.hovered = placed;
            this.surface.canvas.style.cursor = placed ? 'pointer' : '';
            this.paint();
        }
    }

    /** @param {PlacedBox} placed */
    nameOf({box, count}) {
        return count > 1 ? formatCount(count, 'narrow frame') : this.style.name(box);
    }

    /** @param {MouseEvent} event */
    placedAt(event) {
        const {x, y} = this.surface.pointOf(event);
        const level = this.levels[Math.floor(y / BOX_HEIGHT)] ?? [];
        return level.find(placed => x >= placed.x && x < placed.x + placed.width);
    }

    /**
     * Children that are too narrow to see are drawn as one, or they would pass for own time.
     * @param {Box} parent
     * @returns {PlacedBox[]}
     */
    placeChildren(parent) {
        const scale = this.surface.width() / this.zoomed.total.ns;
        const children = parent.children();
        const lastChild = children[children.length - 1];
        const placed = [];
        for (const [index, box] of children.entries()) {
            const isNarrow = !this.isVisibleUnder(box, this.zoomed);
            const ns =
                isNarrow ? lastChild.startNs + lastChild.total.ns - box.startNs : box.total.ns;
            const x = (box.startNs - this.zoomed.startNs) * scale;
            placed.push(
                {box, x, ns, width: ns * scale, count: isNarrow ? children.length - index : 1});
            if (isNarrow) {
                break;
            }
        }
        return placed.filter(({width}) => width >= NARROWEST_BOX);
    }

    layOut() {
        const width = this.surface.width();
        const path = this.root.total.ns > 0 ? this.zoomed.path() : [];
        this.levels = path.map(box => [{box, x: 0, ns: box.total.ns, width, count: 1}]);
        for (let depth = this.zoomed.depth; depth < this.levels.length; depth++) {
            const parents = this.levels[depth].filter(placed => placed.count === 1);
            const level = parents.flatMap(placed => this.placeChildren(placed.box));
            if (level.length > 0) {
                this.levels.push(level);
            }
        }
    }

    draw() {
        this.layOut();
        this.paint();
    }

    paint() {
        const {context, top, bottom} = this.surface.begin(this.levels.length * BOX_HEIGHT);
        const ink = themeColor('text');
        const cursor = this.surface.hasKeyboard() ? this.cursor : null;
        const inView = this.levels.slice(Math.floor(top / BOX_HEIGHT), bottom / BOX_HEIGHT + 1);
        context.strokeStyle = ink;
        context.lineWidth = 1.5;
        for (const placed of inView.flat()) {
            this.paintBox(context, placed, ink, placed.box === cursor || placed === this.hovered);
        }
    }

    /**
     * @param {CanvasRenderingContext2D} context
     * @param {PlacedBox} placed
     * @param {string} ink
     * @param {boolean} isOutlined
     */
    paintBox(context, placed, ink, isOutlined) {
        const {box, x, width, count} = placed;
        const y = box.depth * BOX_HEIGHT;
        const height = BOX_HEIGHT - 1;
        const inner = width > 3 ? width - 1 : width;
        const isPassedOver = count > 1 || (this.matches !== null && !this.matches[box.func]);
        context.globalAlpha = box.depth < this.zoomed.depth ? 0.5 : 1;
        context.fillStyle = isPassedOver ? neutralColor() : this.style.color(box);
        context.beginPath();
        context.roundRect(x, y, inner, height, width > 6 ? 2 : 0);
        context.fill();
        if (count === 1 && box.total.waiting > 0) {
            const waitingWidth = inner * box.total.waiting / box.total.ns;
            context.fillStyle = waitingColor();
            context.fillRect(x, y + height, waitingWidth, -WAITING_STRIPE_HEIGHT);
        }
        context.globalAlpha = 1;
        if (isOutlined) {
            context.strokeRect(x + 0.75, y + 0.75, Math.max(0, inner - 1.5), height - 1.5);
        }
        if (width >= NARROWEST_NAMED_BOX) {
            context.fillStyle = ink;
            fillClippedText(context, this.nameOf(placed), x + 4, y + height / 2 + 1, inner - 6);
        }
    }
}
