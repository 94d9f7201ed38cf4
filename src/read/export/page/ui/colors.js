// The theme, and the colours of boxes.

import {KIND} from '../model/data.js';
import {hashText} from '../model/numbers.js';

/** @import {Func} from '../model/data.js' */

const HUES = new Map([
    [KIND.native, {from: 8, span: 44}],
    [KIND.jit, {from: 105, span: 45}],
    [KIND.script, {from: 190, span: 35}],
]);

export function isDark() {
    return document.documentElement.dataset.theme === 'dark';
}

/** @param {boolean} dark */
export function setTheme(dark) {
    document.documentElement.dataset.theme = dark ? 'dark' : 'light';
}

/** @param {string} name A custom property of style.css, without its dashes. */
export function themeColor(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

export function waitingColor() {
    return isDark() ? 'hsl(215 25% 62%)' : 'hsl(215 22% 50%)';
}

export function neutralColor() {
    return isDark() ? 'hsl(220 8% 25%)' : 'hsl(220 8% 88%)';
}

/**
 * @param {number} kind
 * @param {number} hueFraction
 * @param {number} lightFraction
 */
export function kindColor(kind, hueFraction = 0.5, lightFraction = 0.5) {
    const hues = HUES.get(kind);
    if (kind === KIND.part) {
        return isDark() ? 'hsl(255 22% 34%)' : 'hsl(255 45% 88%)';
    }
    if (!hues) {
        return neutralColor();
    }
    // A dark yellow looks olive, so the dark theme stops short of it.
    const hue = hues.from + hues.span * hueFraction * (isDark() ? 0.65 : 1);
    const saturation = (isDark() ? 66 : 88) * (kind === KIND.jit ? 0.62 : 1);
    const lightness = (isDark() ? 29 : 68) + 9 * lightFraction;
    return `hsl(${hue} ${saturation}% ${lightness}%)`;
}

/**
 * Neighbours differ by name, and a module leans towards one end of the range.
 * @param {Func} func
 */
export function functionColor({name, module, kind}) {
    const [byName, byModule] = [name, module].map(text => hashText(text) / 2 ** 32);
    return kindColor(kind, 0.35 * byModule + 0.65 * byName, (byName * 97) % 1);
}

/**
 * @param {'slower'|'faster'|'noise'} verdict
 * @param {number} strength From 0 to 1.
 */
export function changeColor(verdict, strength) {
    if (verdict === 'noise') {
        return neutralColor();
    }
    const hue = verdict === 'slower' ? 5 : 213;
    const lightness = isDark() ? 27 + 16 * strength : 87 - 19 * strength;
    return `hsl(${hue} ${isDark() ? 58 : 88}% ${lightness}%)`;
}
