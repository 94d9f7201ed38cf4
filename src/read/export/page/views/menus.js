// The menus that filter by recording, region and label, and the one that splits.

import {Memo} from '../model/analysis.js';
import {formatAmount} from '../model/numbers.js';
import {groupPasses, labelTexts} from '../model/selection.js';
import {usefulSplits} from '../model/splits.js';
import {NO_PLACE} from '../model/state.js';
import {create, typedElement} from '../ui/dom.js';

/** @import {Analysis} from '../model/analysis.js' */
/** @import {Group, Timing} from '../model/data.js' */
/** @import {Update} from '../model/state.js' */

// A label may have a million values, which no menu can hold.
const MOST_CHOICES = 200;

/** @type {{id: 'recording'|'region'|'label', choicesOf: (group: Group) => string[]}[]} */
const FILTER_MENUS = [
    {id: 'recording', choicesOf: group => group.recordings.map(({name}) => name)},
    {id: 'region', choicesOf: group => group.regions},
    {id: 'label', choicesOf: labelTexts},
];

/**
 * The heaviest first; but the values of one label stay together.
 * @param {string} id
 * @param {Map<string, number>} nsOfChoice
 */
function filterOptions(id, nsOfChoice) {
    /** @type {Map<string, HTMLOptionElement[]>} */
    const byKey = new Map();
    for (const [choice, ns] of [...nsOfChoice]
             .sort(([, a], [, b]) => b - a)
             .slice(0, MOST_CHOICES)) {
        const key = id === 'label' ? choice.split('=')[0] : '';
        byKey.set(
            key, [...byKey.get(key) ?? [], new Option(`${choice} · ${formatAmount(ns)}`, choice)]);
    }
    const options = [new Option(`All ${id}s`, ''), ...[...byKey.values()].flat()];
    if (nsOfChoice.size > MOST_CHOICES) {
        const text = `${nsOfChoice.size - MOST_CHOICES} smaller ones: export with --${id}`;
        options.push(Object.assign(create('option', text), {disabled: true}));
    }
    return options;
}

/**
 * A choice that only the address has is shown too.
 * @param {HTMLSelectElement} menu
 * @param {string} value
 */
function showChoice(menu, value) {
    if (![...menu.options].some(option => option.value === value)) {
        menu.append(new Option(value, value));
    }
    menu.value = value;
    menu.hidden &&= value === '';
    menu.classList.toggle('in-use', value !== '');
}

export class Menus {
    /**
     * @param {Analysis} analysis
     * @param {Timing} timing
     * @param {Update} update
     */
    constructor(analysis, timing, update) {
        this.analysis = analysis;
        this.timing = timing;
        this.memo = new Memo();
        for (const {id} of FILTER_MENUS) {
            const menu = typedElement(id, HTMLSelectElement);
            menu.onchange = () => update({[id]: menu.value});
        }
        const splits = usefulSplits(analysis.profile).map(name => new Option(`By ${name}`, name));
        this.split = typedElement('split', HTMLSelectElement);
        this.split.append(new Option('No split', ''), ...splits);
        this.split.hidden = splits.length === 0;
        this.split.onchange = () => update({split: this.split.value, ...NO_PLACE});
    }

    /** @param {boolean} wall */
    fill(wall) {
        const {groups, periods} = this.timing;
        const filters = {wall, recording: '', region: '', label: '', only: []};
        const groupNs = new Float64Array(groups.length);
        const passes = groups.map(group => groupPasses(group, filters));
        periods.group.forEach(
            (group, period) => groupNs[group] += passes[group] ? periods.ns[period] : 0);
        for (const {id, choicesOf} of FILTER_MENUS) {
            /** @type {Map<string, number>} */
            const nsOfChoice = new Map();
            groups.forEach((member, index) => new Set(choicesOf(member)).forEach(choice => {
                nsOfChoice.set(choice, (nsOfChoice.get(choice) ?? 0) + groupNs[index]);
            }));
            const menu = typedElement(id, HTMLSelectElement);
            menu.replaceChildren(...filterOptions(id, nsOfChoice));
            menu.hidden = nsOfChoice.size < (id === 'recording' ? 2 : 1);
        }
    }

    show() {
        const {state} = this.analysis;
        const wall = this.analysis.isWall();
        this.memo.get('options', [wall], () => this.fill(wall));
        for (const {id} of FILTER_MENUS) {
            showChoice(typedElement(id, HTMLSelectElement), state[id]);
        }
        showChoice(this.split, state.split);
    }
}
