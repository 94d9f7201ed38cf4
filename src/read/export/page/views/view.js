// What the views of the main panel have in common.

import {changeOf} from '../model/weights.js';
import {changeColor, functionColor, neutralColor} from '../ui/colors.js';

/** @import {Analysis} from '../model/analysis.js' */
/** @import {State} from '../model/state.js' */
/** @import {Sum} from '../model/weights.js' */
/** @import {Description} from '../ui/tooltip.js' */

/**
 * @typedef {object} View
 * @property {() => void} show Draws the analysis as it is now.
 * @property {() => Selected|null} selected What the status line is about.
 * @property {(matches: Uint8Array) => (() => Partial<State>)[]} placesOf Gives the changes that go
 *     to each match, in the order in which they are visited.
 */

/** @typedef {{func: number, description: Description}} Selected */

/**
 * @param {Analysis} analysis
 * @param {number} func
 * @param {Sum} [total] Sets the colour in a comparison.
 */
export function boxColor(analysis, func, total) {
    const {functions, comparison} = analysis.profile;
    const matches = analysis.matches();
    if (matches && !matches[func]) {
        return neutralColor();
    }
    if (!comparison || !total) {
        return functionColor(functions[func]);
    }
    const {ns, verdict} = changeOf(total, comparison.sigmas);
    return changeColor(verdict, Math.abs(ns) / Math.max(total.before, total.after));
}
