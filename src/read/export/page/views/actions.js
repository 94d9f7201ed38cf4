// What can be done with the function of a box or a row: by a button, a key or the context menu.

import {followTrail, trailOf, trailOfFunctions, trailStep} from '../model/boxes.js';
import {KIND} from '../model/data.js';
import {matchingPaths} from '../model/search.js';
import {onlyEntry, SMALLER_PARTS} from '../model/splits.js';
import {NO_PLACE} from '../model/state.js';
import {button, create, element} from '../ui/dom.js';
import {copyText} from '../ui/outside.js';
import {hideTooltip} from '../ui/tooltip.js';

/** @import {Analysis} from '../model/analysis.js' */
/** @import {Update} from '../model/state.js' */

/**
 * @typedef {object} Action
 * @property {string} name
 * @property {string} key
 * @property {string} help
 * @property {() => void} run
 */

/** A box that is gone to gets at least this share of the width. */
const READABLE_SHARE = 0.08;
const NOTICE_MS = 1500;
let noticeTimer = 0;

/** @param {string} text */
function showNotice(text) {
    element('notice').textContent = text;
    clearTimeout(noticeTimer);
    noticeTimer = setTimeout(() => element('notice').replaceChildren(), NOTICE_MS);
}

/**
 * Each gives the changes that go to one box of a matching function.
 * @param {Analysis} analysis
 * @param {Uint8Array} matches
 */
export function matchingPlaces(analysis, matches) {
    const {functions} = analysis.profile;
    const graph = {inverted: analysis.state.inverted, isSplit: analysis.isSplit()};
    return matchingPaths(analysis.graph(), matches, graph).map(path => () => {
        const at = trailOfFunctions(functions, path());
        const box = followTrail(functions, analysis.root(), at);
        const zoomed = box.path().find(above => above.total.ns * READABLE_SHARE <= box.total.ns);
        return {at, zoom: trailOf(functions, zoomed ?? box)};
    });
}

/**
 * @param {Analysis} analysis
 * @param {Update} update
 * @param {number} func
 * @returns {Action[]}
 */
export function actionsFor(analysis, update, func) {
    const {state, profile: {functions}} = analysis;
    const {name, key, kind} = functions[func];
    /** @type {(text: string, letter: string, help: string, run: () => void) => Action} */
    const action = (text, letter, help, run) => ({name: text, key: letter, help, run});
    const copy = action(
        'Copy name', 'c', 'Copy the full name',
        () => showNotice(copyText(name) ? 'Copied' : 'The browser refused to copy'));
    if (func === 0 || name === SMALLER_PARTS) {
        return [];
    }
    if (kind === KIND.part) {
        const only = [...new Set([...state.only, onlyEntry(state.split, name)])];
        const keep = () => update({only, split: '', ...NO_PLACE});
        return [action('Only this', 'o', 'Leave out the other parts', keep), copy];
    }

    function showInGraph() {
        const matches = Uint8Array.from(functions, (_, other) => Number(other === func));
        update({view: 'flame', ...matchingPlaces(analysis, matches).at(0)?.()});
    }
    function hide() {
        const step = trailStep(functions[func]);
        const [zoom, at] = [state.zoom, state.at].map(
            trail => trail.split('.').filter(other => other !== step).join('.'));
        const focus = state.focus === key ? '' : state.focus;
        update({hide: [...state.hide, key], zoom, at, focus, ...leave});
    }
    const inFunctionView = analysis.view() === 'function';
    const leave = inFunctionView ? {view: 'flame'} : {};
    return [
        inFunctionView ? action('In the graph', 'g', 'Go to its heaviest box', showInGraph) :
                         action(
                             'Details', 'd', 'Its callers, callees and source',
                             () => update({view: 'function', func: key})),
        action(
            'Focus', 'o', 'Keep only this function and what it calls',
            () => update({focus: key, ...NO_PLACE, ...leave})),
        action('Hide', 'h', 'Take its frames out, and give their time to the callers', hide),
        action(
            'Drop', 'x', 'Leave out every stack that holds it',
            () => update({drop: [...state.drop, key], ...leave})),
        copy,
    ];
}

/** @param {Action[]} actions */
export function actionButtons(actions) {
    return actions.map(({name, key, help, run}) => button(name, `${help} (${key})`, run));
}

/**
 * @param {MouseEvent} event
 * @param {Analysis} analysis
 * @param {Update} update
 * @param {number} func
 */
export function showContextMenu(event, analysis, update, func) {
    const actions = actionsFor(analysis, update, func);
    if (actions.length === 0) {
        return;
    }
    event.preventDefault();
    hideTooltip();
    const menu = element('menu');
    menu.replaceChildren(
        create('p', analysis.profile.functions[func].baseName), ...actionButtons(actions));
    menu.hidden = false;
    menu.style.left = `${Math.min(event.clientX, innerWidth - menu.offsetWidth)}px`;
    menu.style.top = `${Math.min(event.clientY, innerHeight - menu.offsetHeight)}px`;
}

export function hideContextMenu() {
    element('menu').hidden = true;
}
