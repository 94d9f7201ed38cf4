// The search field, and going from match to match.

import {Memo} from '../model/analysis.js';
import {formatAmount, formatShare} from '../model/numbers.js';
import {dispatchKey, element, input} from '../ui/dom.js';

/** @import {Analysis} from '../model/analysis.js' */
/** @import {Update} from '../model/state.js' */
/** @import {View} from './view.js' */

export class Finder {
    /**
     * @param {Analysis} analysis
     * @param {Update} update
     * @param {() => View} currentView
     */
    constructor(analysis, update, currentView) {
        this.analysis = analysis;
        this.update = update;
        this.currentView = currentView;
        this.memo = new Memo();
        const field = input('search');
        field.oninput = () => update({search: field.value}, 'search');
        field.onkeydown = event =>
            dispatchKey(event, {Enter: () => this.step(event.shiftKey ? -1 : 1)});
        element('previous').onclick = () => this.step(-1);
        element('next').onclick = () => this.step(1);
    }

    /** The matches of the view, which are found at the first step, and the one that was visited. */
    tour() {
        const {analysis} = this;
        const view = analysis.view();
        // A step in the chart changes the range, which must not start the tour again.
        const content = view === 'chart' ? [analysis.shape(), analysis.passes()] :
                                           [analysis.root(), analysis.state.sort];
        return this.memo.get('tour', [analysis.matches(), view, ...content], () => {
            return {places: /** @type {ReturnType<View['placesOf']>|null} */ (null), index: -1};
        });
    }

    /** @param {number} direction */
    step(direction) {
        const matches = this.analysis.matches();
        const tour = this.tour();
        tour.places ??= matches ? this.currentView().placesOf(matches) : [];
        const count = tour.places.length;
        if (count > 0) {
            tour.index = (Math.max(tour.index, direction < 0 ? 0 : -1) + direction + count) % count;
        }
        this.update(tour.places[tour.index]?.() ?? {}, 'match');
    }

    matchedText() {
        const {analysis} = this;
        const matches = analysis.matches();
        if (!matches) {
            return analysis.searchResult() ? 'Not a regular expression' : '';
        }
        const weights = analysis.weights();
        const ns = this.memo.get(
            'time', [weights, matches], () => weights.tree.matchedTime(weights.own, matches));
        return ns > 0 ? `${formatShare(ns, analysis.whole().ns)} matched (${formatAmount(ns)})` :
                        'No match';
    }

    show() {
        const field = input('search');
        if (field.value !== this.analysis.state.search) {
            field.value = this.analysis.state.search;
        }
        const result = this.analysis.searchResult();
        field.title = result instanceof Error ? result.message : '';
        element('matched').textContent = this.matchedText();
        const {places, index} = this.tour();
        element('match-steps').hidden = !this.analysis.matches();
        element('match-number').textContent =
            places ? `${index + 1} of ${places.length.toLocaleString('en')}` : '';
    }
}
