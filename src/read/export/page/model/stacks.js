// Sums over the tree of stacks. No walk recurses, since a stack may be thousands of frames deep.

import {column, gather, mapWeights} from './weights.js';

/** @import {Weights} from './weights.js' */

/** Stacks of functions. Node 0 is the root, and a parent precedes its children. */
export class StackTree {
    /**
     * @param {Int32Array} parent
     * @param {Int32Array} func
     * @param {number} functionCount
     */
    constructor(parent, func, functionCount) {
        this.parent = parent;
        this.func = func;
        this.size = parent.length;
        this.functionCount = functionCount;
        // The root is nobody's child or sibling, so 0 means none.
        this.firstChild = new Int32Array(this.size);
        this.nextSibling = new Int32Array(this.size);
        this.depth = new Int32Array(this.size);
        for (let node = 1; node < this.size; node++) {
            this.nextSibling[node] = this.firstChild[parent[node]];
            this.firstChild[parent[node]] = node;
            this.depth[node] = this.depth[parent[node]] + 1;
        }
        /** A node's function, or -1 for a recursive call, whose time the outer call has already. */
        this.outermostFunc = new Int32Array(this.size).fill(-1);
        /** A node's place in a walk from top to bottom. */
        this.rank = new Int32Array(this.size);
        /** The rank of the last node below a node. */
        this.lastRank = new Int32Array(this.size);
        this.walk();
    }

    walk() {
        const active = new Int32Array(this.functionCount);
        let rank = 0;
        let node = this.firstChild[0];
        while (node !== 0) {
            this.rank[node] = ++rank;
            if (active[this.func[node]]++ === 0) {
                this.outermostFunc[node] = this.func[node];
            }
            let next = this.firstChild[node];
            while (next === 0 && node !== 0) {
                active[this.func[node]]--;
                this.lastRank[node] = rank;
                next = this.nextSibling[node];
                node = this.parent[node];
            }
            node = next;
        }
    }

    /** @param {number} node */
    children(node) {
        const children = [];
        for (let child = this.firstChild[node]; child; child = this.nextSibling[child]) {
            children.push(child);
        }
        return children;
    }

    /**
     * The functions from a node up to, and without, one of the nodes above it.
     * @param {number} node
     */
    functionsAbove(node, top = 0) {
        const functions = [];
        for (let step = node; step !== top; step = this.parent[step]) {
            functions.push(this.func[step]);
        }
        return functions;
    }

    /** @param {(node: number) => unknown} isWanted */
    nodesWhere(isWanted) {
        const nodes = [];
        for (let node = 1; node < this.size; node++) {
            if (isWanted(node)) {
                nodes.push(node);
            }
        }
        return nodes;
    }

    /**
     * Leaves out the nodes that are below others, so that their totals can be added.
     * @param {number[]} nodes
     */
    outermostOf(nodes) {
        let covered = 0;
        return [...nodes].sort((a, b) => this.rank[a] - this.rank[b]).filter(node => {
            const isOutermost = this.rank[node] > covered;
            covered = Math.max(covered, this.lastRank[node]);
            return isOutermost;
        });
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

export class TreeBuilder {
    /** @param {number} capacity The nodes that it has room for at first. */
    constructor(capacity) {
        this.size = 1;
        this.parent = new Int32Array(capacity + 1);
        this.func = new Int32Array(capacity + 1);
        // Most nodes are only children, and need no place in the map.
        this.firstChild = new Int32Array(capacity + 1);
        /** @type {Map<number, number>} */
        this.laterChildren = new Map();
    }

    /**
     * Finds or adds a node.
     * @param {number} parent
     * @param {number} func
     */
    child(parent, func) {
        const first = this.firstChild[parent];
        if (first === 0) {
            const node = this.add(parent, func);
            this.firstChild[parent] = node;
            return node;
        }
        if (this.func[first] === func) {
            return first;
        }
        const key = parent * 2 ** 24 + func;
        const node = this.laterChildren.get(key) ?? this.add(parent, func);
        this.laterChildren.set(key, node);
        return node;
    }

    /**
     * @param {number} parent
     * @param {number} func
     */
    add(parent, func) {
        if (this.size === this.parent.length) {
            for (const name of /** @type {const} */ (['parent', 'func', 'firstChild'])) {
                const larger = new Int32Array(2 * this.size);
                larger.set(this[name]);
                this[name] = larger;
            }
        }
        this.parent[this.size] = parent;
        this.func[this.size] = func;
        return this.size++;
    }

    /** @param {number} functionCount */
    finish(functionCount) {
        const [parent, func] = [this.parent, this.func].map(all => all.subarray(0, this.size));
        return new StackTree(parent, func, functionCount);
    }
}
