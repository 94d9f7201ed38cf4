// The theme, and the colours of boxes.

import {KIND} from './data.js';

/** @import {Functions} from './data.js' */

const HUES = new Map([
    [KIND.native, {from: 8, span: 44}],
    [KIND.jit, {from: 105, span: 45}],
    [KIND.script, {from: 190, span: 35}],
]);

function isDark() {
    return document.documentElement.dataset.theme === 'dark';
}

/** @param {boolean} dark */
export function setTheme(dark) {
    document.documentElement.dataset.theme = dark ? 'dark' : 'light';
}

export function toggleTheme() {
    setTheme(!isDark());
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
 * A number in [0, 1) that depends on the text alone, so that colours hold from page to page.
 * @param {string} text
 */
function fractionOf(text) {
    let hash = 0x811c9dc5;
    for (let index = 0; index < text.length; index++) {
        hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
    }
    return (Math.imul(hash ^ (hash >>> 15), 0x85ebca6b) >>> 0) / 2 ** 32;
}

/**
 * @param {number} kind
 * @param {number} hueFraction
 * @param {number} lightFraction
 */
export function kindColor(kind, hueFraction = 0.5, lightFraction = 0.5) {
    const hues = HUES.get(kind);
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
 * @param {Functions} functions
 * @param {number} func
 */
export function functionColor(functions, func) {
    const byName = fractionOf(functions.name[func]);
    const hueFraction = 0.35 * fractionOf(functions.module[func]) + 0.65 * byName;
    return kindColor(functions.kind[func], hueFraction, (byName * 97) % 1);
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
