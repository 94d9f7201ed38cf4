// The sortable table of functions.

import {Memo} from '../model/analysis.js';
import {changeOf, isEmpty, sumOf} from '../model/weights.js';
import {button, create, element, styled} from '../ui/dom.js';

import {showContextMenu} from './actions.js';
import {nameCell, sumCell} from './cells.js';

/** @import {Analysis} from '../model/analysis.js' */
/** @import {Profile} from '../model/data.js' */
/** @import {Update} from '../model/state.js' */
/** @import {Sum} from '../model/weights.js' */

/** @typedef {{func: number, own: Sum, total: Sum}} TableRow */

const ROWS_PER_PAGE = 100;

/**
 * Each column's order after the first click. Changes beyond their error come first.
 * @param {Profile} profile
 * @returns {Record<string, (a: TableRow, b: TableRow) => number>}
 */
function columnOrders({functions, comparison}) {
    const collator = new Intl.Collator('en', {numeric: true});
    /** @type {(a: Sum, b: Sum) => number} */
    const bySum = (a, b) => {
        if (!comparison) {
            return b.ns - a.ns;
        }
        const [first, second] = [a, b].map(sum => changeOf(sum, comparison.sigmas));
        const byVerdict = Number(first.verdict === 'noise') - Number(second.verdict === 'noise');
        return byVerdict || Math.abs(second.ns) - Math.abs(first.ns);
    };
    /** @param {TableRow} row */
    const noiseRank = ({own, total}) => comparison ?
        Number([own, total].every(sum => changeOf(sum, comparison.sigmas).verdict === 'noise')) :
        0;
    return {
        Own: (a, b) =>
            noiseRank(a) - noiseRank(b) || bySum(a.own, b.own) || bySum(a.total, b.total),
        Total: (a, b) => bySum(a.total, b.total) || bySum(a.own, b.own),
        Function: (a, b) => collator.compare(functions[a.func].name, functions[b.func].name),
    };
}

export class FunctionTable {
    /**
     * @param {Analysis} analysis
     * @param {Update} update
     * @param {(func: number) => void} onPoint Gets -1 when the pointer leaves.
     */
    constructor(analysis, update, onPoint) {
        this.analysis = analysis;
        this.update = update;
        this.onPoint = onPoint;
        this.orders = columnOrders(analysis.profile);
        this.memo = new Memo();
        this.limit = ROWS_PER_PAGE;
        this.headings = new Map(Object.keys(this.orders).map(title => {
            const isChange = analysis.profile.comparison && title !== 'Function';
            const sorter = button(isChange ? `${title} change` : title, 'Sort', () => {
                const {sortedBy, isReversed} = this.order();
                update({sort: title === sortedBy && !isReversed ? `-${title}` : title});
            });
            return [title, styled(title === 'Function' ? 'name' : 'figure', create('th', sorter))];
        }));
        element('columns').append(...this.headings.values());
        element('functions').onmouseleave = () => onPoint(-1);
        element('more').onclick = () => {
            this.limit *= 4;
            this.show();
        };
    }

    order() {
        const {sort} = this.analysis.state;
        const title = sort.replace(/^-/, '');
        return {sortedBy: this.headings.has(title) ? title : 'Own', isReversed: title !== sort};
    }

    /** @returns {TableRow[]} The functions that have time and match the search, in order. */
    rows() {
        const {analysis} = this;
        const {own, totals} = analysis.byFunction();
        const sorted = this.memo.get('rows', [own, analysis.state.sort], () => {
            const {sortedBy, isReversed} = this.order();
            const rows = Array.from(own.get('ns') ?? [], (_, func) => {
                return {func, own: sumOf(own, [func]), total: sumOf(totals, [func])};
            });
            return rows.filter(row => !isEmpty(row.total))
                .sort((a, b) => (isReversed ? -1 : 1) * this.orders[sortedBy](a, b));
        });
        const matches = analysis.matches();
        return this.memo.get(
            'matching rows', [sorted, matches],
            () => sorted.filter(row => !matches || matches[row.func]));
    }

    /**
     * @param {TableRow} row
     * @param {number} wholeNs
     */
    makeLine({func, own, total}, wholeNs) {
        const {analysis, update} = this;
        const shown = analysis.profile.functions[func];
        const line = create(
            'tr', sumCell(analysis, own, wholeNs), sumCell(analysis, total, wholeNs),
            nameCell(shown, create('button'), own.ns / wholeNs));
        line.onclick = () => {
            update({view: 'function', func: shown.key});
            element('status').scrollIntoView({block: 'nearest'});
        };
        line.onmouseenter = () => this.onPoint(func);
        line.oncontextmenu = event => showContextMenu(event, analysis, update, func);
        return line;
    }

    show() {
        const rows = this.rows();
        const lines = this.memo.get('lines', [rows, this.limit], () => {
            const wholeNs = this.analysis.whole().ns;
            const made = rows.slice(0, this.limit).map(row => this.makeLine(row, wholeNs));
            element('functions').replaceChildren();
            made.forEach(line => element('functions').append(line));
            return made;
        });
        const current = this.analysis.view() === 'function' ? this.analysis.func() : -1;
        lines.forEach(
            (line, index) => line.classList.toggle('current', rows[index].func === current));
        element('more').hidden = rows.length <= this.limit;
        element('more').textContent = `Show more of ${rows.length.toLocaleString('en')}`;

        const {sortedBy, isReversed} = this.order();
        for (const [title, heading] of this.headings) {
            const order = (title === 'Function') !== isReversed ? 'ascending' : 'descending';
            heading.ariaSort = title === sortedBy ? order : null;
        }
    }
}
