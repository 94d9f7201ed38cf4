// The sortable table of functions.

import {create, element} from './dom.js';
import {formatChange, formatShare, formatTime} from './numbers.js';
import {changeOf, sumOf} from './weights.js';

/** @import {Functions, Profile} from './data.js' */
/** @import {Sum, Weights} from './weights.js' */

/** @typedef {{func: number, own: Sum, total: Sum}} TableRow */

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(a: TableRow, b: TableRow) => number} compare For the order of the first click.
 * @property {(row: TableRow, whole: Sum) => HTMLElement} cell
 * @property {boolean} [ascends]
 */

const ROWS_PER_PAGE = 100;

/**
 * @param {string} title
 * @param {(row: TableRow) => number} nsOf
 * @returns {Column}
 */
function timeColumn(title, nsOf) {
    return {
        title,
        compare: (a, b) => nsOf(b) - nsOf(a),
        cell: row => create('td', formatTime(nsOf(row))),
    };
}

/**
 * @param {string} title
 * @param {(row: TableRow) => number} nsOf
 * @returns {Column}
 */
function shareColumn(title, nsOf) {
    return {
        ...timeColumn(title, nsOf),
        cell(row, whole) {
            const share = create('small', formatShare(nsOf(row), whole.ns));
            return create('td', formatTime(nsOf(row)), share);
        },
    };
}

/**
 * Changes beyond the sampling error come first.
 * @param {number} sigmas
 * @returns {Column}
 */
function changeColumn(sigmas) {
    return {
        title: 'Change',
        compare(a, b) {
            const [first, second] = [changeOf(a.own, sigmas), changeOf(b.own, sigmas)];
            const byVerdict =
                Number(first.verdict === 'noise') - Number(second.verdict === 'noise');
            return byVerdict || Math.abs(second.ns) - Math.abs(first.ns);
        },
        cell(row) {
            const {ns, error, verdict} = changeOf(row.own, sigmas);
            const cell = create('td', formatChange(ns), create('small', `± ${formatTime(error)}`));
            cell.className = verdict === 'noise' ? 'muted' : verdict;
            return cell;
        },
    };
}

/**
 * @param {Functions} functions
 * @returns {Column}
 */
function nameColumn({name, module}) {
    const collator = new Intl.Collator('en', {numeric: true});
    return {
        title: 'Function',
        ascends: true,
        compare: (a, b) => collator.compare(name[a.func], name[b.func]),
        cell({func, own}, whole) {
            const cell = create('td', create('button', name[func]), create('small', module[func]));
            cell.title = [name[func], module[func]].join('\n').trim();
            cell.style.setProperty('--share', `${100 * own.ns / whole.ns}%`);
            return cell;
        },
    };
}

/** @param {Profile} profile */
function columnsOf({functions, comparison}) {
    if (comparison) {
        return [
            changeColumn(comparison.sigmas),
            timeColumn('Own before', row => row.own.before),
            timeColumn('Own after', row => row.own.after),
            nameColumn(functions),
        ];
    }
    return [
        shareColumn('Own', row => row.own.ns),
        shareColumn('Total', row => row.total.ns),
        nameColumn(functions),
    ];
}

export class FunctionTable {
    /**
     * @param {Profile} profile
     * @param {(func: number) => void} onPick
     */
    constructor(profile, onPick) {
        this.functionCount = profile.functions.name.length;
        this.onPick = onPick;
        this.columns = columnsOf(profile);
        this.sortedBy = this.columns[0];
        this.isReversed = false;
        this.limit = ROWS_PER_PAGE;
        /** @type {TableRow[]} */
        this.rows = [];
        this.whole = sumOf(new Map(), []);
        /** @type {Uint8Array|null} */
        this.matches = null;
        /** @type {number|null} */
        this.picked = null;
        /** @type {Map<number, HTMLElement>} */
        this.buttons = new Map();

        this.headings = this.columns.map(heading => {
            const button = create('button', heading.title);
            button.addEventListener('click', () => this.sortBy(heading));
            return create('th', button);
        });
        element('columns').append(...this.headings);
        element('more').addEventListener('click', () => {
            this.limit *= 4;
            this.render();
        });
    }

    /**
     * @param {{own: Weights, totals: Weights}} byFunction
     * @param {Sum} whole
     */
    show({own, totals}, whole) {
        this.whole = whole;
        this.rows = [];
        for (let func = 1; func < this.functionCount; func++) {
            const total = sumOf(totals, [func]);
            if (total.ns + total.before + total.after > 0) {
                this.rows.push({func, own: sumOf(own, [func]), total});
            }
        }
        this.sort();
    }

    /** @param {Column} heading */
    sortBy(heading) {
        this.isReversed = heading === this.sortedBy && !this.isReversed;
        this.sortedBy = heading;
        this.sort();
    }

    sort() {
        const sign = this.isReversed ? -1 : 1;
        this.rows.sort((a, b) => sign * this.sortedBy.compare(a, b) || b.total.ns - a.total.ns);
        this.columns.forEach((heading, index) => {
            const order = Boolean(heading.ascends) !== this.isReversed ? 'ascending' : 'descending';
            this.headings[index].ariaSort = heading === this.sortedBy ? order : null;
        });
        this.render();
    }

    /** @param {Uint8Array|null} matches By function. */
    narrow(matches) {
        this.matches = matches;
        this.render();
    }

    /** @param {number|null} picked */
    markPicked(picked) {
        this.picked = picked;
        for (const [func, button] of this.buttons) {
            button.ariaPressed = String(func === picked);
        }
    }

    render() {
        const wanted = this.rows.filter(row => this.matches?.[row.func] ?? true);
        this.buttons.clear();
        const lines = document.createDocumentFragment();
        for (const row of wanted.slice(0, this.limit)) {
            const line = create('tr', ...this.columns.map(({cell}) => cell(row, this.whole)));
            line.addEventListener('click', () => this.onPick(row.func));
            this.buttons.set(row.func, line.getElementsByTagName('button')[0]);
            lines.append(line);
        }
        element('functions').replaceChildren(lines);
        element('more').hidden = wanted.length <= this.limit;
        element('more').textContent = `Show more of ${wanted.length.toLocaleString('en')}`;
        this.markPicked(this.picked);
    }
}
