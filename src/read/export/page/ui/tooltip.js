// The card that follows the pointer.

import {create, element} from './dom.js';

/**
 * @typedef {object} Description
 * @property {string} title
 * @property {string[][]} facts Pairs of a name and a value.
 */

const POINTER_GAP = 14;
const LONGEST_TITLE = 400;

/** @param {string} name A name of thousands of letters would push the figures out of sight. */
function cutName(name) {
    return name.length > LONGEST_TITLE ? `${name.slice(0, LONGEST_TITLE)}…` : name;
}

/**
 * @param {{clientX: number, clientY: number}} event
 * @param {Description} description
 */
export function showTooltip(event, {title, facts}) {
    const tooltip = element('tooltip');
    const rows = facts.flatMap(([name, value]) => [create('dt', name), create('dd', value)]);
    tooltip.replaceChildren(create('strong', cutName(title)), create('dl', ...rows));
    tooltip.hidden = false;

    const {width, height} = tooltip.getBoundingClientRect();
    const left = Math.min(event.clientX + POINTER_GAP, innerWidth - width - POINTER_GAP);
    const below = event.clientY + POINTER_GAP;
    const top = below + height < innerHeight ? below : event.clientY - POINTER_GAP - height;
    tooltip.style.left = `${Math.max(0, left)}px`;
    tooltip.style.top = `${Math.max(0, top)}px`;
}

export function hideTooltip() {
    element('tooltip').hidden = true;
}
