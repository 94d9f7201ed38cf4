// The card that follows the pointer.

import {create, element} from './dom.js';

/**
 * @typedef {object} Description
 * @property {string} title
 * @property {string[][]} facts Pairs of a name and a value.
 */

const POINTER_GAP = 14;

/**
 * @param {MouseEvent} event
 * @param {Description} description
 */
export function showTooltip(event, {title, facts}) {
    const tooltip = element('tooltip');
    const rows = facts.flatMap(([name, value]) => [create('dt', name), create('dd', value)]);
    tooltip.replaceChildren(create('strong', title), create('dl', ...rows));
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
