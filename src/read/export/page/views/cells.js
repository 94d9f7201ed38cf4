// The cells of the function table and of the trees.

import {formatAmount, formatChange, formatGrowth, formatShare, metric} from '../model/numbers.js';
import {changeOf, errorOf, isEmpty} from '../model/weights.js';
import {create, styled} from '../ui/dom.js';

/** @import {Analysis} from '../model/analysis.js' */
/** @import {Func} from '../model/data.js' */
/** @import {Sum} from '../model/weights.js' */

/**
 * @param {Analysis} analysis
 * @param {string} title
 */
export function figureHeading({profile}, title) {
    return styled('figure', create('th', profile.comparison ? `${title} change` : title));
}

/**
 * @param {number} ns
 * @param {number} wholeNs
 */
export function timeCell(ns, wholeNs) {
    const parts = ns > 0 ? [formatAmount(ns), create('small', formatShare(ns, wholeNs))] : [];
    return styled('figure', create('td', ...parts));
}

/**
 * A time and its share, or in a comparison a change, its growth and its error.
 * @param {Analysis} analysis
 * @param {Sum|null} sum
 * @param {number} wholeNs
 */
export function sumCell({profile: {comparison}}, sum, wholeNs) {
    if (!sum || !comparison || isEmpty(sum)) {
        const cell = timeCell(sum?.ns ?? 0, wholeNs);
        if (sum && sum.ns > 0 && metric.heapWords) {
            cell.title = `± ${formatAmount(errorOf(sum))}`;
        }
        return cell;
    }
    const {ns, error, verdict} = changeOf(sum, comparison.sigmas);
    const growth = create('small', formatGrowth(sum.before, sum.after));
    const spread = styled('error', create('small', `± ${formatAmount(error)}`));
    const cell = styled(`figure ${verdict}`, create('td', formatChange(ns), growth, spread));
    cell.title = `${formatAmount(sum.before)} before, ${formatAmount(sum.after)} after`;
    return cell;
}

/**
 * Where room is short, the module gives way first, and then the scope of the name.
 * @param {Func} func
 * @param {HTMLElement} label Gets the name.
 * @param {number} share The length of the bar behind it.
 */
export function nameCell({name, shortName, baseName, module}, label, share) {
    const scope = shortName.slice(0, shortName.length - baseName.length);
    label.append(
        ...scope ? [styled('scope', create('span', scope))] : [], create('span', baseName));
    const line = create('div', styled('label', label));
    if (!name.startsWith(`${module}+`)) {
        line.append(create('small', module));
    }
    const cell = styled('name', create('td', line));
    cell.title = [name, module].join('\n').trim();
    cell.style.setProperty('--share', `${100 * share || 0}%`);
    return cell;
}
