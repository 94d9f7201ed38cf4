// The call tree: the boxes of the flame graph as rows.

import {followTrail, trailOf} from '../model/boxes.js';
import {sumOf} from '../model/weights.js';
import {element} from '../ui/dom.js';

import {matchingPlaces} from './actions.js';
import {describeBox} from './describe.js';
import {Outline} from './outline.js';

/** @import {Analysis} from '../model/analysis.js' */
/** @import {Box} from '../model/boxes.js' */
/** @import {Update} from '../model/state.js' */
/** @import {Sum} from '../model/weights.js' */

/** At first, the rows with this share of the time are open, down to this depth. */
const OPEN_SHARE = 0.1;
const OPEN_DEPTH = 40;

export class CallTree {
    /**
     * @param {Analysis} analysis
     * @param {Update} update
     */
    constructor(analysis, update) {
        this.analysis = analysis;
        this.outline = new Outline(element('tree'), analysis, update, {
            select: box => ({at: trailOf(analysis.profile.functions, box)}),
            entersOnClick: false,
        });
    }

    cursor() {
        const {profile, state} = this.analysis;
        return followTrail(profile.functions, this.analysis.root(), state.at);
    }

    selected() {
        const box = this.cursor();
        return {func: box.func, description: describeBox(this.analysis, box)};
    }

    /** @param {Uint8Array} matches */
    placesOf(matches) {
        return matchingPlaces(this.analysis, matches);
    }

    show() {
        const {analysis} = this;
        const root = analysis.root();
        const startsClosed = analysis.state.inverted || analysis.isSplit();
        /** @param {Box} box */
        const totalOnTop = box =>
            box.depth === 1 ? sumOf(analysis.byFunction().totals, [box.func]) : null;
        /** @type {Record<string, (box: Box) => Sum|null>} */
        let columns = {Total: box => box.total, Own: box => box.own};
        if (analysis.state.inverted) {
            columns = {Own: box => box.total, ...(analysis.isSplit() ? {} : {Total: totalOnTop})};
        }
        this.outline.show({
            root,
            cursor: this.cursor(),
            nameTitle: analysis.state.inverted ? 'Function, above its callers' : 'Function',
            columns,
            wholeNs: root.total.ns,
            startsOpen: box => !startsClosed && box.depth < OPEN_DEPTH &&
                box.total.ns >= OPEN_SHARE * root.total.ns,
            emptyText: '',
        });
    }
}
