// Sums over the tree of stacks. No walk recurses, since a stack may be thousands of frames deep.

import {KIND} from './data.js';
import {column, gather, mapWeights} from './weights.js';

/** @import {Functions, Tree} from './data.js' */
/** @import {Weights} from './weights.js' */

export class StackTree {
    /**
     * @param {Tree} tree
     * @param {number} functionCount
     */
    constructor({parent, func}, functionCount) {
        this.parent = parent;
        this.func = func;
        this.size = parent.length;
        this.functionCount = functionCount;
        // The root is nobody's child or sibling, so 0 means none.
        this.firstChild = new Int32Array(this.size);
        this.nextSibling = new Int32Array(this.size);
        for (let node = 1; node < this.size; node++) {
            this.nextSibling[node] = this.firstChild[parent[node]];
            this.firstChild[parent[node]] = node;
        }
        this.outermostFunc = this.findOutermostCalls();
    }

    /** Each node's function, or -1 for a recursive call, whose time the outer call has already. */
    findOutermostCalls() {
        const outermost = new Int32Array(this.size).fill(-1);
        const active = new Int32Array(this.functionCount);
        let node = this.firstChild[0];
        while (node !== 0) {
            if (active[this.func[node]]++ === 0) {
                outermost[node] = this.func[node];
            }
            let next = this.firstChild[node];
            while (next === 0 && node !== 0) {
                active[this.func[node]]--;
                next = this.nextSibling[node];
                node = this.parent[node];
            }
            node = next;
        }
        return outermost;
    }

    /** @param {Weights} own */
    totals(own) {
        return mapWeights(own, values => {
            const totals = values.slice();
            for (let node = this.size - 1; node > 0; node--) {
                totals[this.parent[node]] += totals[node];
            }
            return totals;
        });
    }

    /**
     * @param {Weights} own
     * @param {Weights} totals
     */
    byFunction(own, totals) {
        return {
            own: gather(own, this.func, this.functionCount),
            totals: gather(totals, this.outermostFunc, this.functionCount),
        };
    }

    /**
     * The time of the stacks that hold a matching function, each counted once.
     * @param {Weights} own
     * @param {Uint8Array} matches By function.
     */
    matchedTime(own, matches) {
        const ns = column(own, 'ns');
        const holdsMatch = new Uint8Array(this.size);
        let matched = 0;
        for (let node = 1; node < this.size; node++) {
            holdsMatch[node] = holdsMatch[this.parent[node]] | matches[this.func[node]];
            matched += holdsMatch[node] * ns[node];
        }
        return matched;
    }
}

/**
 * The same stacks without their native frames.
 * @param {StackTree} full
 * @param {Functions} functions
 * @param {number} noScript The function that stands for stacks with no frame left.
 * @returns {{tree: StackTree, nodeOf: Int32Array}}
 */
export function scriptStacks(full, functions, noScript) {
    const parent = [0, 0];
    const func = [0, noScript];
    const noScriptNode = 1;
    /** @type {Map<number, number>} */
    const known = new Map();
    const nodeOf = new Int32Array(full.size);
    for (let node = 1; node < full.size; node++) {
        const caller = nodeOf[full.parent[node]];
        if (functions.kind[full.func[node]] === KIND.native) {
            nodeOf[node] = caller;
            continue;
        }
        const key = caller * full.functionCount + full.func[node];
        let kept = known.get(key);
        if (kept === undefined) {
            kept = parent.push(caller) - 1;
            func.push(full.func[node]);
            known.set(key, kept);
        }
        nodeOf[node] = kept;
    }
    return {
        tree: new StackTree({parent, func}, full.functionCount),
        nodeOf: nodeOf.map(node => node || noScriptNode),
    };
}
