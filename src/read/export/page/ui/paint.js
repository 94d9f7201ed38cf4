// One box of a flame graph or a flame chart.

import {waitingColor} from './colors.js';
import {fillClippedText} from './surface.js';

/**
 * @typedef {object} BoxLook
 * @property {string} name
 * @property {string} [baseName] For where the name does not fit.
 * @property {string} color
 * @property {string} ink
 * @property {boolean} isOutlined
 * @property {boolean} [isFaint]
 * @property {number} [waitingShare]
 */

export const BOX_HEIGHT = 21;
const NARROWEST_NAMED_BOX = 24;
const WAITING_STRIPE_HEIGHT = 3;

/** How far from a narrow box the pointer may be. */
const POINTER_REACH = 4;

/**
 * @param {CanvasRenderingContext2D} context
 * @param {{x: number, width: number}} place
 * @param {number} depth
 * @param {BoxLook} look
 */
export function paintBox(context, {x, width}, depth, look) {
    const y = depth * BOX_HEIGHT;
    const height = BOX_HEIGHT - 1;
    const inner = width > 3 ? width - 1 : width;
    context.globalAlpha = look.isFaint ? 0.5 : 1;
    context.fillStyle = look.color;
    context.beginPath();
    context.roundRect(x, y, inner, height, width > 6 ? 2 : 0);
    context.fill();
    if (look.waitingShare) {
        context.fillStyle = waitingColor();
        context.fillRect(x, y + height, inner * look.waitingShare, -WAITING_STRIPE_HEIGHT);
    }
    context.globalAlpha = 1;
    if (look.isOutlined) {
        context.strokeStyle = look.ink;
        context.lineWidth = 1.5;
        context.strokeRect(x + 0.75, y + 0.75, Math.max(0, inner - 1.5), height - 1.5);
    }
    if (width >= NARROWEST_NAMED_BOX) {
        context.fillStyle = look.ink;
        const {name, baseName = name} = look;
        const fits = baseName === name || context.measureText(name).width <= inner - 6;
        fillClippedText(context, fits ? name : baseName, x + 4, y + height / 2 + 1, inner - 6);
    }
}

/**
 * The box under a point, or else a narrow one beside it.
 * @template {{x: number, width: number}} Placed
 * @param {Placed[][]} levels
 * @param {{x: number, y: number}} point
 */
export function boxNear(levels, {x, y}) {
    const level = levels[Math.floor(y / BOX_HEIGHT)] ?? [];
    const distance = (/** @type {Placed} */ box) => Math.max(box.x - x, x - box.x - box.width);
    const near = level.filter(box => distance(box) <= (box.width < 8 ? POINTER_REACH : 0));
    return near.sort((a, b) => distance(a) - distance(b)).at(0);
}
