// The heading, the switches and the chips. They show the state, and never hold any of it.

import {KIND} from '../model/data.js';
import {formatSpan, metric} from '../model/numbers.js';
import {parseOnlyEntry} from '../model/splits.js';
import {NO_PLACE, stateText, VIEWS} from '../model/state.js';
import {isDark} from '../ui/colors.js';
import {button, create, element, input, styled, typedElement} from '../ui/dom.js';
import {savePage} from '../ui/outside.js';

import {summaryOf} from './describe.js';

/** @import {Analysis} from '../model/analysis.js' */
/** @import {Profile} from '../model/data.js' */
/** @import {State, Update} from '../model/state.js' */

/** @param {Profile} profile */
function showHeading({title, warnings, filters}) {
    document.title = title;
    element('title').textContent = element('title').title = title;
    const notes = filters ? [`This page holds only what passed ${filters}`, ...warnings] : warnings;
    element('warnings').append(...notes.map(note => create('li', note)));
    element('warnings').hidden = notes.length === 0;
}

/** @param {Profile} profile */
function hideWhatIsMissing({functions, timing, comparison}) {
    document.body.classList.toggle('diff', Boolean(comparison));
    for (const id of ['recording', 'region', 'label', 'split', 'timeline-panel']) {
        element(id).hidden = !timing;
    }
    element('widths').hidden = !comparison;
    element('chart-choice').hidden = element('clock').hidden = !timing || Boolean(metric.heapWords);
    element('memory').hidden = !timing?.memory.time.length;
    element('script-choice').hidden =
        !functions.some(({kind}) => kind === KIND.jit || kind === KIND.script);
    if (!timing?.hasWall) {
        input('wall').disabled = true;
        element('clock').title = 'For wall time, record with --wall or PROF_WALL';
    }
}

/**
 * What is filtered by other means than a menu, and the change that undoes it.
 * @param {Analysis} analysis
 * @returns {[string, Partial<State>][]}
 */
function chipsOf(analysis) {
    const {state, profile: {functions, functionOfKey}} = analysis;
    const range = analysis.range();
    const nameOf = (/** @type {string} */ key) =>
        functions[functionOfKey.get(key) ?? -1]?.shortName ?? key;
    /** @type {[string, Partial<State>][]} */
    const chips = range ? [[formatSpan(range), {range: ''}]] : [];
    for (const entry of state.only) {
        const {split, part} = parseOnlyEntry(entry);
        chips.push([`${split} ${part}`, {only: state.only.filter(other => other !== entry)}]);
    }
    if (state.focus) {
        chips.push([`focus ${nameOf(state.focus)}`, {focus: '', ...NO_PLACE}]);
    }
    for (const list of /** @type {const} */ (['hide', 'drop'])) {
        for (const key of state[list]) {
            chips.push(
                [`${list} ${nameOf(key)}`, {[list]: state[list].filter(other => other !== key)}]);
        }
    }
    return chips;
}

export class Controls {
    /**
     * @param {Analysis} analysis
     * @param {Update} update
     */
    constructor(analysis, update) {
        this.analysis = analysis;
        this.update = update;
        showHeading(analysis.profile);
        hideWhatIsMissing(analysis.profile);
        for (const id of Object.keys(this.switches())) {
            input(id).onchange = () => update(this.switches()[id].changes);
        }
        element('help').onclick = () => typedElement('keys', HTMLDialogElement).showModal();
        element('theme').onclick = () => update({theme: isDark() ? 'light' : 'dark'}, 'theme');
        element('save').onclick = () => {
            const program = analysis.profile.title.split(' ')[0].replace(/.*\//, '');
            savePage(`${program || 'profile'}.html`, stateText(analysis.state));
        };
    }

    /** @returns {Record<string, {isOn: boolean, changes: Partial<State>}>} By the input's id. */
    switches() {
        const {analysis} = this;
        const {before, inverted, scriptOnly, collapse} = analysis.state;
        const views =
            VIEWS.map(view => [`show-${view}`, {isOn: analysis.view() === view, changes: {view}}]);
        return {
            ...Object.fromEntries(views),
            'cpu': {isOn: !analysis.isWall(), changes: {clock: 'cpu'}},
            'wall': {isOn: analysis.isWall(), changes: {clock: 'wall'}},
            'before': {isOn: before, changes: {before: true}},
            'after': {isOn: !before, changes: {before: false}},
            'top-down': {isOn: !inverted, changes: {inverted: false, ...NO_PLACE}},
            'inverted': {isOn: inverted, changes: {inverted: true, ...NO_PLACE}},
            'script-only': {isOn: scriptOnly, changes: {scriptOnly: !scriptOnly}},
            'collapse': {isOn: collapse, changes: {collapse: !collapse}},
        };
    }

    show() {
        const {analysis} = this;
        for (const [id, {isOn}] of Object.entries(this.switches())) {
            input(id).checked = isOn;
        }
        element('graph-choices').hidden = !['flame', 'tree'].includes(analysis.view());
        element('summary').textContent = summaryOf(analysis);
        element('chips').replaceChildren(...chipsOf(analysis).map(([text, undo]) => {
            return styled('chip', button(text, `Remove: ${text}`, () => this.update(undo)));
        }));
    }
}
