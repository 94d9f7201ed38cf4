// A function's source beside the times of its lines.

import {create, styled} from '../ui/dom.js';

import {timeCell} from './cells.js';

/** @import {Analysis} from '../model/analysis.js' */
/** @import {Func, SourceFile} from '../model/data.js' */
/** @import {LineTime} from '../model/lines.js' */

/** The page holds this many on either side of a line that has time: see page_sources.c. */
const CONTEXT_LINES = 6;

/**
 * From the function's first line to its closing brace, where those can be told.
 * @param {Func} func
 * @param {SourceFile} file
 * @param {Map<number, string>} texts
 * @param {number[]} timed
 */
function linesToShow(func, file, texts, timed) {
    const start = func.file === file.path && func.line <= Math.min(...timed) ? func.line : 0;
    const lines = new Set(timed);
    for (const line of start > 0 ? [start, ...timed] : timed) {
        for (let near = line - CONTEXT_LINES; near <= line + CONTEXT_LINES; near++) {
            if (near >= start && texts.has(near)) {
                lines.add(near);
            }
        }
    }
    const sorted = [...lines].sort((a, b) => a - b);
    const last = Math.max(...timed);
    const end = sorted.find(line => line >= last && texts.get(line) === '}') ?? Infinity;
    return sorted.filter(line => line <= end);
}

/**
 * @param {Func} func
 * @param {SourceFile} file
 * @param {LineTime[]} times
 * @param {number} wholeNs
 */
function fileTable(func, file, times, wholeNs) {
    const texts = new Map(file.lines.map((line, index) => [line, file.texts[index]]));
    const timeOf = new Map(times.map(time => [time.line, time]));
    const hottest = times.reduce((a, b) => b.totalNs > a.totalNs ? b : a);
    const body = create('tbody');
    linesToShow(func, file, texts, [...timeOf.keys()]).forEach((number, index, lines) => {
        const {ownNs = 0, totalNs = 0} = timeOf.get(number) ?? {};
        const line = create(
            'tr', timeCell(ownNs, wholeNs), timeCell(totalNs, wholeNs),
            styled('number', create('td', String(number))),
            styled('code', create('td', texts.get(number) ?? '')));
        line.style.setProperty(
            '--heat', `${totalNs > 0 ? 6 + 30 * totalNs / hottest.totalNs : 0}%`);
        line.classList.toggle('after-gap', index > 0 && number > lines[index - 1] + 1);
        line.classList.toggle('hottest', number === hottest.line);
        body.append(line);
    });
    const isCut = times.some(({line}) => !texts.has(line));
    const note = file.note || (isCut ? 'The page does not hold the text of all these lines.' : '');
    const head = create(
        'tr', ...['Own', 'Total'].map(text => styled('figure', create('th', text))),
        styled('number', create('th', 'Line')), styled('path', create('th', file.path)));
    const table = create('table', create('thead', head), body);
    return create('div', ...note ? [styled('note', create('p', note))] : [], table);
}

/**
 * A table for each file that has some of the function's time, the heaviest first.
 * @param {Analysis} analysis
 * @param {number} wholeNs What shares are of.
 */
export function sourceTables(analysis, wholeNs) {
    const {functions, files} = analysis.profile;
    const known =
        analysis.lines().filter(({line}) => line > 0).sort((a, b) => b.totalNs - a.totalNs);
    if (known.length === 0) {
        const text = analysis.profile.withSource ?
            'It has no source lines. Native code needs debug information: -g, or --debug-dir.' :
            'This page was made without source. prof view includes it.';
        return [styled('note', create('p', text))];
    }
    const tables = [...new Set(known.map(({file}) => file))].map(file => {
        const times = known.filter(time => time.file === file);
        return fileTable(functions[analysis.func()], files[file], times, wholeNs);
    });
    const rest = analysis.lines().filter(({line}) => line === 0).map(({ownNs, totalNs}) => {
        return create(
            'tr', timeCell(ownNs, wholeNs), timeCell(totalNs, wholeNs), create('td'),
            styled('muted', create('td', 'code that belongs to no one line')));
    });
    tables.at(-1)?.querySelector('tbody')?.append(...rest);
    return tables;
}
