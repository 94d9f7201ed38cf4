// The axis of time, and the wheel that zooms it.

import {formatMoment} from '../model/numbers.js';
import {lengthOf} from '../model/spans.js';

import {themeColor} from './colors.js';
import {resetCanvas} from './surface.js';

/** @import {Span} from '../model/data.js' */

const AXIS_HEIGHT = 22;
const LABEL_GAP = 30;

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {Span} span
 */
export function drawAxis(canvas, width, span) {
    const context = resetCanvas(canvas, width, AXIS_HEIGHT);
    context.font = '11px system-ui, sans-serif';
    context.fillStyle = themeColor('muted');
    const pixelNs = lengthOf(span) / Math.max(1, width);
    const widest = context.measureText(formatMoment(span.to, 30 * pixelNs)).width;
    const leastStep = Math.max(1e3, (widest + LABEL_GAP) * pixelNs);
    const power = 10 ** Math.floor(Math.log10(leastStep));
    const step = power * ([1, 2, 5].find(factor => factor * power >= leastStep) ?? 10);
    for (let tick = Math.ceil(span.from / step); tick * step < span.to; tick++) {
        const x = Math.round((tick * step - span.from) / pixelNs);
        const label = formatMoment(tick * step, step);
        context.fillRect(x, 6, 1, AXIS_HEIGHT - 10);
        if (x + 4 + context.measureText(label).width < width) {
            context.fillText(label, x + 4, AXIS_HEIGHT / 2 + 1);
        }
    }
}

/**
 * With Ctrl, or as a pinch, the wheel zooms; sideways, or with Shift, it pans. Otherwise it is left
 * to scroll.
 * @param {WheelEvent} event
 * @param {number} pivot The pointer's place, as a share of the axis.
 * @returns {{factor?: number, pivot?: number, shift?: number}|null} For moveSpan.
 */
export function wheelMove(event, pivot) {
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const distance = unit * (isSideways ? event.deltaX : event.deltaY);
    const zooms = event.ctrlKey || event.metaKey;
    if (!zooms && !isSideways && !event.shiftKey) {
        return null;
    }
    event.preventDefault();
    return zooms ? {factor: 2 ** (distance / 200), pivot} : {shift: distance / 1000};
}
