// The boxes of a flame graph, which are also the rows of a call tree. Children are made on demand,
// so the cost follows what is visible.

import {hashText} from './numbers.js';
import {isEmpty, sumOf} from './weights.js';

/** @import {Func} from './data.js' */
/** @import {StackTree} from './stacks.js' */
/** @import {Sum, Weights} from './weights.js' */

/** @typedef {{tree: StackTree, own: Weights, totals: Weights}} WeighedTree */

export class Box {
    /**
     * @param {number} func
     * @param {Sum} total
     * @param {Sum|null} own Null where it has no meaning: among callers.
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

    /** The widest first. Those that only the other run of a comparison has have no width. */
    children() {
        if (!this.madeChildren) {
            this.madeChildren = this.makeChildren().filter(child => !isEmpty(child.total));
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
}

// A trail names a box in the address. It has a hash for each function below the root, so it is
// short, and still leads to the same place in a later profile of the same program.

/** @param {Func} func */
export function trailStep(func) {
    return hashText(func.key).toString(36);
}

/**
 * @param {Func[]} functions
 * @param {number[]} path
 */
export function trailOfFunctions(functions, path) {
    return path.map(func => trailStep(functions[func])).join('.');
}

/**
 * @param {Func[]} functions
 * @param {Box} box
 */
export function trailOf(functions, box) {
    return trailOfFunctions(functions, box.path().slice(1).map(step => step.func));
}

/**
 * Goes as far as the graph has boxes.
 * @param {Func[]} functions
 * @param {Box} root
 * @param {string} trail
 */
export function followTrail(functions, root, trail) {
    let box = root;
    for (const step of trail ? trail.split('.') : []) {
        const child = box.children().find(({func}) => trailStep(functions[func]) === step);
        if (!child) {
            break;
        }
        box = child;
    }
    return box;
}

/**
 * @param {WeighedTree} weighed
 * @param {number} node
 * @param {(child: number) => Box} boxOfChild
 */
function boxOfNode({tree, own, totals}, node, boxOfChild) {
    const makeChildren = () => tree.children(node).map(boxOfChild);
    return new Box(tree.func[node], sumOf(totals, [node]), sumOf(own, [node]), makeChildren);
}

/**
 * @param {WeighedTree} weighed
 * @returns {Box}
 */
export function topDownBoxes(weighed, node = 0) {
    return boxOfNode(weighed, node, child => topDownBoxes(weighed, child));
}

/**
 * @typedef {object} Climb Stacks that end alike, and the node that each has been followed up to.
 * @property {number[]} starts
 * @property {number[]} next
 */

/**
 * The boxes of the next frame up.
 * @param {StackTree} tree
 * @param {Climb} climb
 * @param {number} top The node at which stacks end.
 * @param {(starts: number[]) => Sum} weigh
 * @returns {Box[]}
 */
function climbOneFrame(tree, {starts, next}, top, weigh) {
    /** @type {Map<number, Climb>} */
    const byFunction = new Map();
    next.forEach((node, index) => {
        if (node !== top) {
            const climb = byFunction.get(tree.func[node]) ?? {starts: [], next: []};
            climb.starts.push(starts[index]);
            climb.next.push(tree.parent[node]);
            byFunction.set(tree.func[node], climb);
        }
    });
    return Array.from(byFunction, ([func, climb]) => {
        const makeChildren = () => climbOneFrame(tree, climb, top, weigh);
        return new Box(func, weigh(climb.starts), null, makeChildren);
    });
}

/**
 * @param {WeighedTree} weighed
 * @param {boolean} isSplit The parts stay on top.
 */
export function invertedBoxes(weighed, isSplit) {
    const {tree, own, totals} = weighed;
    const columns = [...own.values()];
    const leaves = tree.nodesWhere(node => columns.some(values => values[node] > 0));

    /** @param {number} top */
    function boxOf(top) {
        return new Box(tree.func[top], sumOf(totals, [top]), null, () => {
            /** @param {number} leaf */
            const isBelow = leaf =>
                tree.rank[leaf] > tree.rank[top] && tree.rank[leaf] <= tree.lastRank[top];
            const starts = isSplit ? leaves.filter(isBelow) : leaves;
            return climbOneFrame(tree, {starts, next: starts}, top, nodes => sumOf(own, nodes));
        });
    }
    return isSplit ? boxOfNode(weighed, 0, boxOf) : boxOf(0);
}

/**
 * A function above all of its callers, and above all of its callees. Under recursion a stack may
 * count for several of them, but for each only once.
 * @param {WeighedTree} weighed
 * @param {number} func
 */
export function neighbourBoxes({tree, own, totals}, func) {
    /** @param {number[]} nodes */
    const weigh = nodes => sumOf(totals, tree.outermostOf(nodes));

    /**
     * @param {number} caller
     * @param {number[]} nodes
     * @returns {Box}
     */
    function withCallees(caller, nodes) {
        return new Box(caller, weigh(nodes), sumOf(own, nodes), () => {
            /** @type {Map<number, number[]>} */
            const byFunction = new Map();
            for (const child of nodes.flatMap(node => tree.children(node))) {
                const calls = byFunction.get(tree.func[child]) ?? [];
                calls.push(child);
                byFunction.set(tree.func[child], calls);
            }
            return Array.from(byFunction, entry => withCallees(...entry));
        });
    }

    const starts = tree.nodesWhere(node => tree.func[node] === func);
    const climb = {starts, next: starts.map(node => tree.parent[node])};
    return {
        callers: new Box(func, weigh(starts), null, () => climbOneFrame(tree, climb, 0, weigh)),
        callees: withCallees(func, starts),
    };
}
