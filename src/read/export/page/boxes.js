// The boxes of a flame graph. Children are made on demand, so the cost follows what is visible.

import {column, sumOf} from './weights.js';

/** @import {StackTree} from './stacks.js' */
/** @import {Sum, Weights} from './weights.js' */

export class Box {
    /**
     * @param {number} func
     * @param {Sum} total
     * @param {Sum|null} own Null where it has no meaning: among the callers of an inverted graph.
     * @param {() => Box[]} makeChildren
     */
    constructor(func, total, own, makeChildren) {
        this.func = func;
        this.total = total;
        this.own = own;
        this.makeChildren = makeChildren;
        /** @type {Box|null} */
        this.parent = null;
        /** @type {Box[]|null} */
        this.madeChildren = null;
        this.depth = 0;
        this.startNs = 0;
    }

    /** The widest first. */
    children() {
        if (!this.madeChildren) {
            this.madeChildren = this.makeChildren();
            this.madeChildren.sort((a, b) => b.total.ns - a.total.ns || a.func - b.func);
            let startNs = this.startNs;
            for (const child of this.madeChildren) {
                child.parent = this;
                child.depth = this.depth + 1;
                child.startNs = startNs;
                startNs += child.total.ns;
            }
        }
        return this.madeChildren;
    }

    /** The boxes from the root to this one. */
    path() {
        /** @type {Box[]} */
        const path = [this];
        for (let box = this.parent; box; box = box.parent) {
            path.push(box);
        }
        return path.reverse();
    }

    /**
     * The box under this root that is nearest to a box of another graph.
     * @param {Box} other
     */
    counterpartOf(other) {
        /** @type {Box} */
        let box = this;
        for (const step of other.path().slice(1)) {
            const child = box.children().find(candidate => candidate.func === step.func);
            if (!child) {
                break;
            }
            box = child;
        }
        return box;
    }
}

/**
 * @param {StackTree} tree
 * @param {Weights} own
 * @param {Weights} totals
 */
export function topDownBoxes(tree, own, totals) {
    const totalNs = column(totals, 'ns');

    /**
     * @param {number} node
     * @returns {Box}
     */
    function boxOf(node) {
        return new Box(tree.func[node], sumOf(totals, [node]), sumOf(own, [node]), () => {
            const callees = [];
            for (let child = tree.firstChild[node]; child; child = tree.nextSibling[child]) {
                if (totalNs[child] > 0) {
                    callees.push(boxOf(child));
                }
            }
            return callees;
        });
    }
    return boxOf(0);
}

/**
 * @typedef {object} Climb Stacks that end alike, and the node that each has been followed up to.
 * @property {number[]} leaves
 * @property {number[]} next
 */

/**
 * @param {StackTree} tree
 * @param {Weights} own
 */
export function invertedBoxes(tree, own) {
    /**
     * @param {number} func
     * @param {Climb} climb
     * @returns {Box}
     */
    function boxOf(func, climb) {
        return new Box(func, sumOf(own, climb.leaves), null, () => {
            const callers = [...climbOneFrame(tree, climb)].map(entry => boxOf(...entry));
            return callers.filter(box => box.total.ns > 0);
        });
    }

    // Stacks that only the other run of a comparison has count towards a box's change.
    const isLeaf = new Uint8Array(tree.size);
    for (const values of own.values()) {
        for (let node = 0; node < tree.size; node++) {
            isLeaf[node] |= Number(values[node] > 0);
        }
    }
    const leaves = [];
    for (let node = 0; node < tree.size; node++) {
        if (isLeaf[node]) {
            leaves.push(node);
        }
    }
    return boxOf(0, {leaves, next: leaves});
}

/**
 * @param {StackTree} tree
 * @param {Climb} climb
 */
function climbOneFrame(tree, {leaves, next}) {
    /** @type {Map<number, Climb>} */
    const byFunction = new Map();
    next.forEach((node, index) => {
        if (node === 0) {
            return;
        }
        let climb = byFunction.get(tree.func[node]);
        if (!climb) {
            climb = {leaves: [], next: []};
            byFunction.set(tree.func[node], climb);
        }
        climb.leaves.push(leaves[index]);
        climb.next.push(tree.parent[node]);
    });
    return byFunction;
}
