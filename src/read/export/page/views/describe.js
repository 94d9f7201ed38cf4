// What the page says about boxes, runs, tracks and the whole.

import {KIND, RUNNING} from '../model/data.js';
import {formatAmount, formatChange, formatCount, formatGrowth, formatMoment, formatShare, formatTime, formatVerdict, metric} from '../model/numbers.js';
import {lengthOf} from '../model/spans.js';
import {changeOf, errorOf, isEmpty, sumOf} from '../model/weights.js';

/** @import {Analysis} from '../model/analysis.js' */
/** @import {Box} from '../model/boxes.js' */
/** @import {Func, Group, Pass, Timing} from '../model/data.js' */
/** @import {Run} from '../model/runs.js' */
/** @import {Track} from '../model/tracks.js' */
/** @import {Sum} from '../model/weights.js' */
/** @import {Description} from '../ui/tooltip.js' */

/** A running thread is seen only at its samples. */
const HOLDER_TOLERANCE_NS = 20e6;

export const KIND_NAMES =
    new Map([[KIND.native, 'native'], [KIND.jit, 'JIT'], [KIND.script, 'script']]);

/**
 * @param {Sum} sum
 * @param {number} sigmas
 */
function describeChange(sum, sigmas) {
    const {ns, error, verdict} = changeOf(sum, sigmas);
    const words = formatVerdict(verdict);
    const growth = formatGrowth(sum.before, sum.after);
    return `${formatChange(ns)} ± ${formatAmount(error)} (${growth}), ${words}`;
}

/** @param {Sum} sum */
function describeAmount(sum) {
    return formatAmount(sum.ns) + (metric.heapWords ? ` ± ${formatAmount(errorOf(sum))}` : '');
}

/**
 * The kernel measures a run's total, so its error is not the sum of the stacks'.
 * @param {Analysis} analysis
 */
function measuredWhole(analysis) {
    const {profile: {comparison}, state: {focus, drop}} = analysis;
    const whole = analysis.whole();
    if (comparison && !focus && drop.length === 0) {
        whole.variance = (comparison.totalError / comparison.sigmas) ** 2;
    }
    return whole;
}

/**
 * @param {Analysis} analysis
 * @param {string} title
 * @param {Sum|null} sum
 */
function sumFacts(analysis, title, sum) {
    const {comparison} = analysis.profile;
    if (!sum || (comparison && isEmpty(sum))) {
        return [];
    }
    if (comparison) {
        const times = `${formatAmount(sum.before)} → ${formatAmount(sum.after)}`;
        return [[title, `${times}: ${describeChange(sum, comparison.sigmas)}`]];
    }
    return [[title, `${describeAmount(sum)} (${formatShare(sum.ns, analysis.whole().ns)})`]];
}

/** @param {Sum} sum */
function sampleFacts({waiting, samples}) {
    return [
        ['Waiting', waiting > 0 ? formatTime(waiting) : ''],
        ['Samples', samples > 0 ? samples.toLocaleString('en') : ''],
    ];
}

/**
 * @param {Func} func
 * @param {string[][]} figures
 * @returns {Description}
 */
function describeCode({name, module, file, line, kind, otherNames}, figures) {
    const facts = [
        ...figures,
        ['Module', module],
        ['Same code as', otherNames.slice(0, 5).join(', ') + (otherNames.length > 5 ? ', …' : '')],
        ['Source', line > 0 ? `${file}:${line}` : file],
        ['Code', kind === KIND.native ? '' : KIND_NAMES.get(kind) ?? ''],
    ];
    return {title: name, facts: facts.filter(([, value]) => value !== '')};
}

/**
 * @param {Analysis} analysis
 * @param {number} func
 */
export function describeFunction(analysis, func) {
    const {own, totals} = analysis.byFunction();
    return describeCode(analysis.profile.functions[func], [
        ...sumFacts(analysis, 'Total', sumOf(totals, [func])),
        ...sumFacts(analysis, 'Own', sumOf(own, [func])),
        ...sampleFacts(sumOf(totals, [func])),
    ]);
}

/**
 * @param {Analysis} analysis
 * @param {Box} box Of the graph.
 */
export function describeBox(analysis, box) {
    const {functions} = analysis.profile;
    const leaf = box.path().slice(1).find(({func}) => functions[func].kind !== KIND.part);
    let figures = sumFacts(analysis, 'Total', box.parent ? box.total : measuredWhole(analysis));
    if (leaf && analysis.state.inverted) {
        // The width is the own time of the function on top, which is no total of anything.
        const total = sumOf(analysis.byFunction().totals, [box.func]);
        const ownTitle = leaf === box ? 'Own' : 'Through here';
        figures = [
            ...sumFacts(analysis, analysis.isSplit() ? 'Total in all parts' : 'Total', total),
            ...sumFacts(analysis, ownTitle, box.total),
        ];
    } else if (leaf) {
        figures.push(...sumFacts(analysis, 'Own', box.own));
    }
    return describeCode(functions[box.func], [...figures, ...sampleFacts(box.total)]);
}

/** @param {Group} group */
export function stateTitle({state, holder}) {
    return holder ? `${state.name} held by ${holder}` : state.name;
}

/**
 * The innermost function of a row that says what was going on: named, and not the C library's.
 * @param {Analysis} analysis
 * @param {number} row
 */
function placeOfRow(analysis, row) {
    const {tree, nodeOfRow} = analysis.shape();
    /** @param {Func} func */
    const saysMuch = ({module, baseName}) =>
        !/^lib(c|pthread)\.so/.test(module) && !baseName.startsWith('+0x');
    const stack = tree.functionsAbove(Math.max(0, nodeOfRow[row]))
                      .map(func => analysis.profile.functions[func]);
    return (stack.find(saysMuch) ?? stack.at(0))?.shortName;
}

/**
 * The mutex that a row waits for, and what its holder was doing.
 * @param {Analysis} analysis
 * @param {Group} group
 * @param {number} ns
 */
function mutexFacts(analysis, {lock, holder}, ns) {
    const track = analysis.tracks().find(({title}) => title === holder);
    const held = track?.stretchAt(ns, HOLDER_TOLERANCE_NS);
    return [
        ['Mutex', lock],
        ['Holder', holder],
        ['Holder was in', (held && placeOfRow(analysis, held.row)) ?? ''],
    ].filter(([, value]) => value !== '');
}

/**
 * @param {Analysis} analysis
 * @param {Timing} timing
 * @param {Run} run
 * @returns {Description}
 */
export function describeRun(analysis, timing, run) {
    const group = timing.groups[timing.group[run.row]];
    const resolution = Math.max(timing.sliceNs, lengthOf(run) / 100);
    const figures = [
        ['Time', formatTime(run.ns)],
        ['From', formatMoment(run.from, resolution)],
        ['To', formatMoment(run.to, resolution)],
    ];
    if (run.depth > 0) {
        return describeCode(
            analysis.profile.functions[analysis.shape().tree.func[run.node]], figures);
    }
    const middle = (run.from + run.to) / 2;
    return {title: group.state.name, facts: [...figures, ...mutexFacts(analysis, group, middle)]};
}

/**
 * What a thread was doing at a time.
 * @param {Analysis} analysis
 * @param {Track} track
 * @param {number} ns
 * @param {number} pixelNs
 * @returns {Description}
 */
export function describeMoment(analysis, track, ns, pixelNs) {
    const facts = [['At', formatMoment(ns, 5 * pixelNs)]];
    const stretch = !metric.heapWords && track.thread && track.stretchAt(ns, pixelNs);
    if (stretch) {
        const group = track.timing.groups[track.timing.group[stretch.row]];
        facts.push(['State', group.state.name], ['In', placeOfRow(analysis, stretch.row) ?? '']);
        facts.push(...mutexFacts(analysis, group, ns));
    }
    return {title: track.title, facts: facts.filter(([, value]) => value !== '')};
}

/**
 * @param {Track} track
 * @returns {Description}
 */
export function describeTrack({title, thread, nsByState, timing}) {
    const facts = [...nsByState].sort(([, a], [, b]) => b - a).map(([state, ns]) => {
        if (metric.heapWords) {
            return ['Total', `${formatAmount(ns)} ${metric.heapWords}`];
        }
        const busy = ` (${formatShare(ns, lengthOf(timing.span))} of a core)`;
        const name = state.name[0].toUpperCase() + state.name.slice(1);
        return [name, formatAmount(ns) + (state === RUNNING && thread ? busy : '')];
    });
    return {title, facts: thread ? [['Process', thread.process.title], ...facts] : facts};
}

/**
 * @param {Pass} pass
 * @returns {Description}
 */
export function describePass({regions, labels, thread, ns, incomplete}) {
    const length = (incomplete ? 'more than ' : '') + formatTime(ns);
    const facts = [['Length', length], ['Thread', thread.title], ...labels];
    return {title: regions.join(' > '), facts};
}

/** @param {Analysis} analysis */
export function summaryOf(analysis) {
    const {timing, comparison} = analysis.profile;
    const whole = analysis.whole();
    const words = metric.heapWords || (analysis.isWall() ? 'of wall time' : 'of CPU time');
    if (comparison) {
        const times = `${formatAmount(whole.before)} → ${formatAmount(whole.after)} ${words}`;
        return isEmpty(whole) ?
            times :
            `${times}: ${describeChange(measuredWhole(analysis), comparison.sigmas)}`;
    }
    const parts = [`${describeAmount(whole)} ${words}`, formatCount(whole.samples, 'sample')];
    if (timing && timing.ns.length > 0) {
        const start = new Date(timing.originMs + timing.span.from / 1e6).toISOString();
        parts.push(`recorded ${start.slice(0, 10)} ${start.slice(11, 19)} UTC`);
    }
    return parts.join(' · ');
}
