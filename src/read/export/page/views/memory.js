// Resident and live memory, under the tracks of the timeline.

import {formatBytes} from '../model/numbers.js';
import {lengthOf} from '../model/spans.js';
import {themeColor} from '../ui/colors.js';
import {resetCanvas} from '../ui/surface.js';

/** @import {Memory, Span} from '../model/data.js' */

const MEMORY_HEIGHT = 44;

/** @type {{key: 'resident'|'live', name: string, color: string}[]} */
export const MEMORY_SERIES = [
    {key: 'resident', name: 'resident memory', color: 'muted'},
    {key: 'live', name: 'live memory', color: 'accent'},
];

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Memory} memory
 * @param {{window: Span, nameWidth: number, width: number}} place
 */
export function paintMemory(canvas, memory, {window, nameWidth, width}) {
    const context = resetCanvas(canvas, width, MEMORY_HEIGHT);
    const top = Math.max(1, ...memory.resident, ...memory.live);
    const pixelNs = lengthOf(window) / (width - nameWidth);
    const titles =
        MEMORY_SERIES.map(({key}) => `${key} ≤ ${formatBytes(Math.max(...memory[key]))}`);
    canvas.setAttribute('aria-label', titles.join(', '));
    MEMORY_SERIES.forEach(({key, color}, index) => {
        context.fillStyle = context.strokeStyle = themeColor(color);
        context.fillText(titles[index], 2, (index + 0.8) * MEMORY_HEIGHT / 2.6, nameWidth - 8);
        context.save();
        context.beginPath();
        context.rect(nameWidth, 0, width - nameWidth, MEMORY_HEIGHT);
        context.clip();
        context.beginPath();
        memory.time.forEach((time, point) => {
            const y = 2 + (MEMORY_HEIGHT - 4) * (1 - memory[key][point] / top);
            context.lineTo(nameWidth + (time - window.from) / pixelNs, y);
        });
        context.lineWidth = 1.5;
        context.stroke();
        context.restore();
    });
}
