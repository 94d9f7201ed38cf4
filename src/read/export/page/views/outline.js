// Boxes as the rows of a tree that opens and closes. Only the open rows are in the document.

import {trailStep} from '../model/boxes.js';
import {KIND} from '../model/data.js';
import {hashText} from '../model/numbers.js';
import {button, create, dispatchKey, styled} from '../ui/dom.js';

import {showContextMenu} from './actions.js';
import {figureHeading, nameCell, sumCell} from './cells.js';

/** @import {Analysis} from '../model/analysis.js' */
/** @import {Box} from '../model/boxes.js' */
/** @import {State, Update} from '../model/state.js' */
/** @import {Sum} from '../model/weights.js' */

/**
 * @typedef {object} OutlineContent
 * @property {Box} root It has no row.
 * @property {Box} cursor
 * @property {string} nameTitle
 * @property {Record<string, (box: Box) => Sum|null>} columns By title.
 * @property {number} wholeNs What shares are of.
 * @property {(box: Box) => boolean} startsOpen
 * @property {string} emptyText
 */

/**
 * @typedef {object} OutlineHandlers
 * @property {(box: Box) => Partial<State>} select Moves the cursor.
 * @property {boolean} entersOnClick A click shows the function's details, as Enter does.
 */

/** @typedef {{box: Box, id: string, isOpen: boolean, line: HTMLElement}} OutlineRow */

const CHILDREN_PER_PAGE = 100;

export class Outline {
    /**
     * @param {HTMLElement} scroller
     * @param {Analysis} analysis
     * @param {Update} update
     * @param {OutlineHandlers} handlers
     */
    constructor(scroller, analysis, update, handlers) {
        this.scroller = scroller;
        this.analysis = analysis;
        this.update = update;
        this.handlers = handlers;
        /** @type {OutlineRow[]} */
        this.rows = [];
        /** @type {OutlineContent|null} */
        this.content = null;
        /** @type {WeakMap<Box, number>} How many children are listed, where more were asked for. */
        this.limits = new WeakMap();
        scroller.addEventListener('keydown', event => this.press(event));
    }

    /**
     * Changes the state so that the rows stay as they are, but for one.
     * @param {OutlineRow} row Gets the cursor.
     * @param {boolean} isOpen
     */
    select(row, isOpen) {
        const toggled = new Set(this.analysis.state.toggled);
        for (const other of this.rows) {
            const staysOpen = other === row ? isOpen : other.isOpen;
            toggled.delete(other.id);
            if (staysOpen !== this.content?.startsOpen(other.box)) {
                toggled.add(other.id);
            }
        }
        this.update({...this.handlers.select(row.box), toggled: [...toggled]}, 'cursor');
    }

    /** @param {Box} box */
    enter({func}) {
        const {key, kind} = this.analysis.profile.functions[func];
        if (kind !== KIND.part) {
            this.update({view: 'function', func: key});
        }
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const index = this.rows.findIndex(({box}) => box === this.content?.cursor);
        const row = this.rows.at(Math.max(0, index));
        if (!row || event.target !== this.scroller) {
            return;
        }
        const move = (/** @type {OutlineRow|undefined} */ to) => to && this.select(to, to.isOpen);
        const hasChildren = row.box.children().length > 0;
        dispatchKey(event, {
            ArrowUp: () => move(this.rows[index - 1]),
            ArrowDown: () => move(this.rows[index + 1]),
            ArrowLeft: () => row.isOpen && hasChildren ?
                this.select(row, false) :
                move(this.rows.find(({box}) => box === row.box.parent)),
            ArrowRight: () =>
                row.isOpen && hasChildren ? move(this.rows[index + 1]) : this.select(row, true),
            Home: () => move(this.rows.at(0)),
            End: () => move(this.rows.at(-1)),
            Enter: () => this.enter(row.box),
        });
    }

    /**
     * @param {OutlineContent} content
     * @param {Omit<OutlineRow, 'line'>} fields
     * @returns {OutlineRow}
     */
    makeRow({columns, wholeNs, cursor}, {box, id, isOpen}) {
        const {analysis} = this;
        const label = create(analysis.matches()?.[box.func] ? 'mark' : 'span');
        const name = nameCell(analysis.profile.functions[box.func], label, box.total.ns / wholeNs);
        const twisty = styled('twisty', create('span'));
        label.before(twisty);
        name.style.setProperty('--depth', String(box.depth - 1));
        const figures = Object.values(columns).map(sum => sumCell(analysis, sum(box), wholeNs));
        const row = {box, id, isOpen, line: create('tr', ...figures, name)};

        row.line.ariaLevel = String(box.depth);
        row.line.ariaExpanded = box.children().length > 0 ? String(isOpen) : null;
        row.line.ariaSelected = String(box === cursor);
        row.line.onclick = event => {
            if (event.target === twisty) {
                this.select(row, !isOpen);
            } else if (this.handlers.entersOnClick || event.detail === 2) {
                this.enter(box);
            } else {
                this.select(row, isOpen);
            }
        };
        row.line.oncontextmenu = event => showContextMenu(event, analysis, this.update, box.func);
        return row;
    }

    /**
     * @param {OutlineContent} content
     * @param {Box} parent
     * @param {number} listed
     */
    makeMoreLine(content, parent, listed) {
        const more = button(`${parent.children().length - listed} more`, '', () => {
            this.limits.set(parent, 4 * listed);
            this.show(content);
        });
        const name = styled(
            'name muted', create('td', create('div', styled('twisty', create('span')), more)));
        name.style.setProperty('--depth', String(parent.depth));
        return create('tr', ...Object.keys(content.columns).map(() => create('td')), name);
    }

    /**
     * The way to the cursor is always open.
     * @param {OutlineContent} content
     */
    makeBody(content) {
        const {functions} = this.analysis.profile;
        const toggled = new Set(this.analysis.state.toggled);
        const wayToCursor = content.cursor.path();
        const body = create('tbody');
        /** @type {({box: Box, id: string}|HTMLElement)[]} */
        const pending = [];

        /** @type {(parent: Box, parentId: string) => void} */
        const list = (parent, parentId) => {
            const children = parent.children();
            const listed = Math.max(
                this.limits.get(parent) ?? CHILDREN_PER_PAGE,
                children.indexOf(wayToCursor[parent.depth + 1]) + 2);
            if (children.length > listed) {
                pending.push(this.makeMoreLine(content, parent, listed));
            }
            for (const box of children.slice(0, listed).reverse()) {
                const id = hashText(parentId + trailStep(functions[box.func])).toString(36);
                pending.push({box, id});
            }
        };

        this.rows = [];
        list(content.root, this.scroller.id + trailStep(functions[content.root.func]));
        for (let next = pending.pop(); next; next = pending.pop()) {
            if (next instanceof HTMLElement) {
                body.append(next);
                continue;
            }
            const {box, id} = next;
            const isOnWay = box !== content.cursor && wayToCursor[box.depth] === box;
            const isOpen = isOnWay || content.startsOpen(box) !== toggled.has(id);
            const row = this.makeRow(content, {box, id, isOpen});
            this.rows.push(row);
            body.append(row.line);
            if (isOpen) {
                list(box, id);
            }
        }
        return body;
    }

    /** @param {OutlineContent} content */
    show(content) {
        const hasMoved = content.cursor !== this.content?.cursor;
        this.content = content;
        const headings =
            Object.keys(content.columns).map(title => figureHeading(this.analysis, title));
        const head = create('tr', ...headings, styled('name', create('th', content.nameTitle)));
        const table = create('table', create('thead', head), this.makeBody(content));
        table.role = 'treegrid';
        const deepest = this.rows.reduce((most, {box}) => Math.max(most, box.depth), 1);
        table.style.setProperty('--deepest', String(deepest));
        const note = this.rows.length > 0 ? [] : [styled('note', create('p', content.emptyText))];
        this.scroller.replaceChildren(table, ...note);
        const line = this.rows.find(({box}) => box === content.cursor)?.line;
        if (hasMoved && line) {
            line.scrollIntoView({block: 'nearest'});
        }
    }
}
