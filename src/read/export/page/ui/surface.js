// A drawing of any height in a scrolling element. Only the part in view has a canvas.

import {create} from './dom.js';
import {hideTooltip} from './tooltip.js';

/**
 * Clears a canvas and gives it a size in CSS pixels, sharp on any screen.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function resetCanvas(canvas, width, height) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.style.width = `${width}px`;
    canvas.style.height = `${height}px`;
    const context = canvas.getContext('2d');
    if (!context) {
        throw new Error('this browser cannot draw on a canvas');
    }
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = '12px system-ui, sans-serif';
    context.textBaseline = 'middle';
    return context;
}

/**
 * Draws as much of a text as fits.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} width
 */
export function fillClippedText(context, text, x, y, width) {
    const narrowestLetter = 3;
    let length = Math.min(text.length, Math.floor(width / narrowestLetter));
    while (length > 1 || length === text.length) {
        const shown = length < text.length ? `${text.slice(0, length)}…` : text;
        const needed = context.measureText(shown).width;
        if (needed <= width) {
            context.fillText(shown, x, y);
            return;
        }
        length = Math.min(length - 1, Math.ceil(length * width / needed));
    }
}

/**
 * @typedef {object} Draggable
 * @property {object|null} drag The one under way.
 * @property {(event: PointerEvent) => void} startDrag
 * @property {(event: PointerEvent) => void} movePointer With or without a drag.
 * @property {(event: PointerEvent) => void} endDrag
 */

export class Surface {
    /**
     * @param {HTMLElement} scroller
     * @param {() => void} draw Called when the part in view changes.
     */
    constructor(scroller, draw) {
        this.scroller = scroller;
        this.canvas = create('canvas');
        this.sheet = create('div', this.canvas);
        scroller.append(this.sheet);
        const drawIfShown = () => this.width() > 0 && draw();
        scroller.addEventListener('scroll', drawIfShown);
        scroller.addEventListener('scroll', hideTooltip);
        scroller.addEventListener('pointerleave', hideTooltip);
        scroller.addEventListener('focus', drawIfShown);
        scroller.addEventListener('blur', drawIfShown);
        new ResizeObserver(() => requestAnimationFrame(drawIfShown)).observe(scroller);
    }

    /** @param {Draggable} view */
    sendDragsTo(view) {
        this.canvas.addEventListener('pointerdown', event => view.startDrag(event));
        this.canvas.addEventListener('pointermove', event => view.movePointer(event));
        this.canvas.addEventListener('pointerup', event => view.endDrag(event));
        this.canvas.addEventListener('pointercancel', () => view.drag = null);
    }

    width() {
        return this.scroller.clientWidth;
    }

    hasKeyboard() {
        return this.scroller.matches(':focus-visible');
    }

    /**
     * Starts a new drawing.
     * @param {number} height Of all of it.
     */
    begin(height) {
        this.sheet.style.height = `${height}px`;
        const visible = Math.min(height, this.scroller.clientHeight);
        const context = resetCanvas(this.canvas, this.width(), visible);
        const top = this.scroller.scrollTop;
        context.translate(0, -top);
        return {context, top, bottom: top + visible};
    }

    /** @param {MouseEvent} event */
    pointOf(event) {
        const bounds = this.sheet.getBoundingClientRect();
        return {x: event.clientX - bounds.left, y: event.clientY - bounds.top};
    }

    /**
     * @param {number} top
     * @param {number} height
     */
    reveal(top, height) {
        const lowest = top + height - this.scroller.clientHeight;
        this.scroller.scrollTop = Math.min(top, Math.max(lowest, this.scroller.scrollTop));
    }
}
