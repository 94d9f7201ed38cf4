// One function: its callers and callees side by side, and its source.

import {Memo} from '../model/analysis.js';
import {isEmpty} from '../model/weights.js';
import {create, element} from '../ui/dom.js';

import {describeFunction} from './describe.js';
import {Outline} from './outline.js';
import {sourceTables} from './source.js';

/** @import {Analysis} from '../model/analysis.js' */
/** @import {Box} from '../model/boxes.js' */
/** @import {Update} from '../model/state.js' */

const SIDES = /** @type {const} */ ([
    {id: 'callers', nameTitle: 'Called by', emptyText: 'Nothing that is shown calls it.'},
    {id: 'callees', nameTitle: 'Calls', emptyText: 'All of it is its own.'},
]);

export class FunctionDetails {
    /**
     * @param {Analysis} analysis
     * @param {Update} update
     * @param {() => number[]} listed The functions of the table, in order.
     */
    constructor(analysis, update, listed) {
        this.analysis = analysis;
        this.listed = listed;
        this.memo = new Memo();
        /** @type {Box|null} */
        this.cursor = null;
        const select = (/** @type {Box} */ box) => {
            this.cursor = box;
            return {};
        };
        this.outlines = SIDES.map(
            ({id}) => new Outline(element(id), analysis, update, {select, entersOnClick: true}));
    }

    selected() {
        const func = this.analysis.func();
        return func > 0 ? {func, description: describeFunction(this.analysis, func)} : null;
    }

    placesOf() {
        return this.listed().map(func => () => ({func: this.analysis.profile.functions[func].key}));
    }

    show() {
        const {analysis} = this;
        const neighbours = analysis.neighbours();
        const wholeNs = neighbours.callees.total.ns;
        const hasTime = !isEmpty(neighbours.callees.total);
        SIDES.forEach(({id, nameTitle, emptyText}, index) => {
            const root = neighbours[id];
            this.outlines[index].show({
                root,
                cursor: this.cursor?.path()[0] === root ? this.cursor : root,
                nameTitle,
                columns: {Time: box => box.total},
                wholeNs,
                startsOpen: () => false,
                emptyText: hasTime ? emptyText : 'It has nothing that passes these filters.',
            });
        });
        element('source').hidden = !analysis.profile.timing || !hasTime;
        if (!element('source').hidden) {
            this.showSource(wholeNs);
        }
    }

    /** @param {number} wholeNs */
    showSource(wholeNs) {
        const {analysis} = this;
        this.memo.get('source', [analysis.neighbours()], () => {
            const source = element('source');
            source.replaceChildren(create('div', ...sourceTables(analysis, wholeNs)));
            const hottest = source.querySelector('.hottest')?.getBoundingClientRect().bottom ?? 0;
            const {top, height} = source.getBoundingClientRect();
            const offset = source.scrollTop + hottest - top;
            source.scrollTo(0, offset > height ? offset - height / 2 : 0);
        });
    }
}
