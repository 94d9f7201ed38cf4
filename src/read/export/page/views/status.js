// The lines under the view: the selected box with its figures and actions, and the legend.

import {RUNNING, WAITS} from '../model/data.js';
import {formatVerdict, metric} from '../model/numbers.js';
import {changeColor, kindColor, themeColor, waitingColor} from '../ui/colors.js';
import {create, element, styled} from '../ui/dom.js';

import {actionButtons} from './actions.js';
import {KIND_NAMES} from './describe.js';
import {MEMORY_SERIES} from './memory.js';

/** @import {Analysis} from '../model/analysis.js' */
/** @import {Action} from './actions.js' */
/** @import {Selected} from './view.js' */

/** @type {Record<string, string>} By view. */
const HINTS = {
    flame: 'Click a box to zoom, or right-click for more.',
    tree: 'Double-click a row for its callers and source.',
    chart: 'Click a box, or use Ctrl and the wheel, to zoom. Drag to pan.',
};

/**
 * @param {string} id
 * @param {{name: string, color: string}[]} entries
 */
function showLegend(id, entries) {
    element(id).replaceChildren(...entries.map(({name, color}) => {
        const swatch = create('i');
        swatch.style.background = color;
        return create('span', swatch, name);
    }));
}

/** @param {Analysis} analysis */
function boxLegend(analysis) {
    const {functions, comparison} = analysis.profile;
    if (comparison) {
        return [
            {name: formatVerdict('slower'), color: changeColor('slower', 0.7)},
            {name: formatVerdict('faster'), color: changeColor('faster', 0.7)},
            {name: 'within the error', color: changeColor('noise', 0)},
        ];
    }
    const kinds = [...KIND_NAMES]
                      .filter(([kind]) => functions.some(func => func.kind === kind))
                      .map(([kind, name]) => ({name, color: kindColor(kind)}));
    const hasStripes = analysis.isWall() && analysis.view() === 'flame';
    const stripe = {name: 'share spent waiting', color: waitingColor()};
    return [...(kinds.length > 1 ? kinds : []), ...(hasStripes ? [stripe] : [])];
}

/** @param {Analysis} analysis */
function stateLegend(analysis) {
    const present = [RUNNING, ...WAITS].filter(
        state => analysis.tracks().some(track => track.nsByState.has(state)));
    const entries = [
        ...analysis.isWall() ? present : [],
        ...metric.heapWords ? [{name: 'by when it was allocated', color: RUNNING.color}] : [],
        ...analysis.profile.timing?.memory.time.length ? MEMORY_SERIES : [],
    ];
    return entries.map(({name, color}) => ({name, color: themeColor(color)}));
}

/**
 * @param {Analysis} analysis
 * @param {Selected|null} selected
 * @param {Action[]} actions
 */
export function showStatus(analysis, selected, actions) {
    const {title, facts} = selected?.description ?? {title: '', facts: []};
    const func = analysis.profile.functions[selected?.func ?? 0];
    const name = create('strong', selected?.func ? func.shortName : title);
    name.title = title;
    const figures = facts.flatMap(
        ([label,
          value]) => [' ', create('span', styled('muted', create('span', label)), ` ${value}`)]);
    const inFull = analysis.view() === 'function' && name.textContent !== title ?
        [' ', create('small', title)] :
        [];
    element('status').replaceChildren(name, ...figures, ...inFull);
    const hint = styled('muted', create('span', HINTS[analysis.view()] ?? ''));
    element('actions').replaceChildren(...actions.length > 0 ? actionButtons(actions) : [hint]);
    showLegend('legend', ['flame', 'chart'].includes(analysis.view()) ? boxLegend(analysis) : []);
    showLegend('states', stateLegend(analysis));
}
