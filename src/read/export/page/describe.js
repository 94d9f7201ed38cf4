// What the page says about a box and about the whole, and the colours that go with it.

import {changeColor, functionColor, kindColor, waitingColor} from './colors.js';
import {KIND} from './data.js';
import {formatChange, formatCount, formatShare, formatTime} from './numbers.js';
import {changeOf} from './weights.js';

/** @import {Box} from './boxes.js' */
/** @import {Profile} from './data.js' */
/** @import {BoxStyle} from './flame.js' */
/** @import {Sum} from './weights.js' */

const KIND_NAMES = new Map([[KIND.native, 'native'], [KIND.jit, 'JIT'], [KIND.script, 'script']]);

/**
 * @param {Sum} sum
 * @param {number} sigmas
 */
export function describeChange(sum, sigmas) {
    const {ns, error, verdict} = changeOf(sum, sigmas);
    const words = verdict === 'noise' ? 'within sampling error' : verdict;
    return `${formatChange(ns)} ± ${formatTime(error)}, ${words}`;
}

/** @param {Box} box */
function timeFacts(box) {
    const wholeNs = box.path()[0].total.ns;
    /** @param {number} ns */
    const timeAndShare = ns => `${formatTime(ns)} (${formatShare(ns, wholeNs)})`;
    const facts = [['Total', timeAndShare(box.total.ns)]];
    if (box.own && box.parent) {
        facts.push(['Own', timeAndShare(box.own.ns)]);
    }
    if (box.total.waiting > 0) {
        facts.push(['Waiting', timeAndShare(box.total.waiting)]);
    }
    if (box.total.samples > 0) {
        facts.push(['Samples', box.total.samples.toLocaleString('en')]);
    }
    return facts;
}

/**
 * @param {Box} box
 * @param {number} sigmas
 */
function changeFacts(box, sigmas) {
    const facts = [
        ['Before', formatTime(box.total.before)],
        ['After', formatTime(box.total.after)],
        ['Change', describeChange(box.total, sigmas)],
    ];
    if (box.own && box.parent) {
        facts.push(['Own change', describeChange(box.own, sigmas)]);
    }
    return facts;
}

/**
 * @param {Profile} profile
 * @returns {BoxStyle}
 */
export function boxStyle({functions, comparison}) {
    return {
        name: box => functions.name[box.func],
        color(box) {
            if (!comparison) {
                return functionColor(functions, box.func);
            }
            const {ns, verdict} = changeOf(box.total, comparison.sigmas);
            return changeColor(verdict, Math.abs(ns) / Math.max(box.total.before, box.total.after));
        },
        describe(box) {
            const kind = functions.kind[box.func];
            const facts = comparison ? changeFacts(box, comparison.sigmas) : timeFacts(box);
            facts.push(['Module', functions.module[box.func]]);
            facts.push(['Source', functions.source[box.func]]);
            facts.push(['Code', kind === KIND.native ? '' : KIND_NAMES.get(kind) ?? '']);
            return {title: functions.name[box.func], facts: facts.filter(fact => fact[1] !== '')};
        },
    };
}

/**
 * @param {Profile} profile
 * @param {boolean} wall
 * @returns {{name: string, color: string}[]}
 */
export function legendOf({functions, comparison}, wall) {
    if (comparison) {
        return [
            {name: 'slower', color: changeColor('slower', 0.7)},
            {name: 'faster', color: changeColor('faster', 0.7)},
            {name: 'within sampling error', color: changeColor('noise', 0)},
        ];
    }
    const present = [...KIND_NAMES].filter(([kind]) => functions.kind.includes(kind));
    const kinds = present.map(([kind, name]) => ({name, color: kindColor(kind)}));
    const waiting = {name: 'waiting', color: waitingColor()};
    return [...(kinds.length > 1 ? kinds : []), ...(wall ? [waiting] : [])];
}

/**
 * @param {Profile} profile
 * @param {Sum} whole
 * @param {boolean} wall
 */
export function summaryOf({timing, comparison}, whole, wall) {
    const clock = wall ? 'wall time' : 'CPU time';
    if (comparison) {
        const times = `${formatTime(whole.before)} → ${formatTime(whole.after)}`;
        return `${times} of ${clock}: ${describeChange(whole, comparison.sigmas)}`;
    }
    const parts = [`${formatTime(whole.ns)} of ${clock}`, formatCount(whole.samples, 'sample')];
    if (timing && timing.rows.node.length > 0) {
        const start = new Date(timing.startMs).toISOString();
        parts.push(`recorded ${start.slice(0, 10)} ${start.slice(11, 19)} UTC`);
    }
    return parts.join(' · ');
}
