// What a state makes of a profile. Each figure is worked out when a view asks for it, and kept
// until what it depends on changes:
//
//     stacks ─focus, hide, drop→ shape ─collapse, split→ graph's shape
//     rows ─filters→ passes ─range→ row weights ─shape→ weights ─→ functions, neighbours, lines
//                                               ─graph's shape→ graph ─→ boxes
//
// Collapsing and splitting change only the graph, so the table keeps each function's true total.

import {invertedBoxes, neighbourBoxes, topDownBoxes} from './boxes.js';
import {lineTimes} from './lines.js';
import {metric} from './numbers.js';
import {collapseRecursion, shapeStacks, splitStacks} from './reshape.js';
import {matchFunctions} from './search.js';
import {comparedWeights, passingRows, selectedWeights} from './selection.js';
import {parseSpan} from './spans.js';
import {parseOnlyEntry, partsOf} from './splits.js';
import {START_STATE, VIEWS} from './state.js';
import {makeTracks} from './tracks.js';
import {gather, sumOf} from './weights.js';

/** @import {Profile} from './data.js' */
/** @import {Shape} from './reshape.js' */
/** @import {Weights} from './weights.js' */

/** Keeps the latest result for each name, with what it was made from. */
export class Memo {
    /** @type {Map<string, {inputs: unknown[], result: any}>} */
    kept = new Map();

    /**
     * @template T
     * @param {string} name
     * @param {unknown[]} inputs Compared by identity.
     * @param {() => T} make
     * @returns {T}
     */
    get(name, inputs, make) {
        let entry = this.kept.get(name);
        if (!entry || inputs.some((value, index) => value !== entry?.inputs[index])) {
            entry = {inputs, result: make()};
            this.kept.set(name, entry);
        }
        return entry.result;
    }
}

/**
 * @param {Shape} shape
 * @param {Weights} rowWeights
 */
function weighTree({tree, nodeOfRow}, rowWeights) {
    const own = gather(rowWeights, nodeOfRow, tree.size);
    return {tree, own, totals: tree.totals(own)};
}

export class Analysis {
    /** @param {Profile} profile */
    constructor(profile) {
        this.profile = profile;
        this.state = START_STATE;
        this.memo = new Memo();
    }

    /** The state's view, if this profile has it. */
    view() {
        const {view} = this.state;
        const hasChart = this.profile.timing && !metric.heapWords;
        return VIEWS.includes(view) && (view !== 'chart' || hasChart) ? view : 'flame';
    }

    isWall() {
        const {timing, comparison} = this.profile;
        if (!timing?.hasWall) {
            return Boolean(comparison?.wall);
        }
        return this.state.clock ? this.state.clock === 'wall' : timing.opensOnWall;
    }

    isSplit() {
        return Boolean(this.state.split && this.profile.timing);
    }

    range() {
        return this.profile.timing ? parseSpan(this.state.range) : null;
    }

    /** The title of the one thread that is shown, or "". */
    thread() {
        return this.state.only.map(parseOnlyEntry).find(({split}) => split === 'thread')?.part ??
            '';
    }

    /** The function of the function view: the chosen one, or else the hottest. */
    func() {
        const ownNs = this.byFunction().own.get('ns') ?? new Float64Array(1);
        return this.profile.functionOfKey.get(this.state.func) ??
            ownNs.reduce((best, ns, func) => ns > ownNs[best] ? func : best, 0);
    }

    shape() {
        const {scriptOnly, focus, hide, drop} = this.state;
        return this.memo.get(
            'shape', [JSON.stringify([scriptOnly, focus, hide, drop])],
            () => shapeStacks(this.profile, this.state));
    }

    /** @param {'passes'|'passes in any thread'} name */
    passes(name = 'passes') {
        const {recording, region, label} = this.state;
        const only = this.state.only.filter(
            entry => name === 'passes' || parseOnlyEntry(entry).split !== 'thread');
        const filters = {wall: this.isWall(), recording, region, label, only};
        return this.memo.get(
            name, [JSON.stringify(filters)], () => passingRows(this.profile, filters));
    }

    tracks() {
        const {timing} = this.profile;
        const passes = this.passes('passes in any thread');
        return this.memo.get('tracks', [passes], () => timing ? makeTracks(timing, passes) : []);
    }

    rowWeights() {
        const {timing, comparison} = this.profile;
        const {range, before} = this.state;
        return this.memo.get('row weights', [this.passes(), range, before], () => {
            if (timing) {
                return selectedWeights(timing, this.passes(), this.range());
            }
            return comparison ? comparedWeights(comparison, before) : new Map();
        });
    }

    weights() {
        const [shape, rowWeights] = [this.shape(), this.rowWeights()];
        return this.memo.get('weights', [shape, rowWeights], () => weighTree(shape, rowWeights));
    }

    whole() {
        return sumOf(this.weights().totals, [0]);
    }

    byFunction() {
        const weights = this.weights();
        return this.memo.get(
            'functions', [weights], () => weights.tree.byFunction(weights.own, weights.totals));
    }

    graphShape() {
        const {collapse, split} = this.state;
        const passes = this.isSplit() && this.passes();
        return this.memo.get('graph shape', [this.shape(), collapse, split, passes], () => {
            const shape = collapse ? collapseRecursion(this.shape()) : this.shape();
            const parts = passes && partsOf(this.profile, split, passes);
            return parts ? splitStacks(this.profile, shape, parts) : shape;
        });
    }

    graph() {
        const [shape, rowWeights] = [this.graphShape(), this.rowWeights()];
        return this.memo.get('graph', [shape, rowWeights], () => {
            return shape === this.shape() ? this.weights() : weighTree(shape, rowWeights);
        });
    }

    root() {
        const [graph, inverted] = [this.graph(), this.state.inverted];
        return this.memo.get('root', [graph, inverted], () => {
            return inverted ? invertedBoxes(graph, this.isSplit()) : topDownBoxes(graph);
        });
    }

    neighbours() {
        const [weights, func] = [this.weights(), this.func()];
        return this.memo.get('neighbours', [weights, func], () => neighbourBoxes(weights, func));
    }

    lines() {
        return this.memo.get('lines', [this.weights(), this.func()], () => {
            return lineTimes(this.profile, this.shape(), this.rowWeights(), this.func());
        });
    }

    searchResult() {
        const {search} = this.state;
        return this.memo.get(
            'search', [search, this.shape()], () => matchFunctions(this.profile.functions, search));
    }

    /** By function; null without a usable search. */
    matches() {
        const result = this.searchResult();
        return result instanceof Uint8Array ? result : null;
    }
}
