// Makes the trees that the views show out of the logged stacks.

import {KIND, madeUpFunction} from './data.js';
import {TreeBuilder} from './stacks.js';

/** @import {Profile} from './data.js' */
/** @import {Parts} from './splits.js' */
/** @import {StackTree} from './stacks.js' */

/**
 * @typedef {object} Shape
 * @property {StackTree} tree
 * @property {Int32Array} nodeOfRow -1 for a row that is left out.
 */

/**
 * @typedef {object} FrameRules Functions are given by their keys.
 * @property {boolean} scriptOnly
 * @property {string} focus Keeps only the stacks that hold it, from it downwards.
 * @property {string[]} hide Their frames go, and their callers get their time.
 * @property {string[]} drop The stacks that hold them go.
 */

/**
 * Merges the lines of each function, and applies the rules.
 * @param {Profile} profile
 * @param {FrameRules} rules
 * @returns {Shape & {nodeOfStack: Int32Array}} A frame that is not shown has its caller's node.
 */
export function shapeStacks(profile, {scriptOnly, focus, hide, drop}) {
    const {functions, functionOfKey, sites, stacks, stackOfRow} = profile;
    const noFrame = madeUpFunction(profile, scriptOnly ? '[native]' : '[hidden]', KIND.marker);
    const focused = focus ? functionOfKey.get(focus) ?? -1 : 0;
    const isDropped = functions.map(({key}) => drop.includes(key));
    const isHidden =
        functions.map(({key, kind}) => hide.includes(key) || (scriptOnly && kind === KIND.native));

    const builder = new TreeBuilder(stacks.parent.length);
    const nodeOfStack = new Int32Array(stacks.parent.length);
    for (let stack = 1; stack < nodeOfStack.length; stack++) {
        const caller = nodeOfStack[stacks.parent[stack]];
        const func = sites.func[stacks.site[stack]];
        const isAboveFocus = focused !== 0 && caller === 0;
        if (caller < 0 || isDropped[func]) {
            nodeOfStack[stack] = -1;
        } else if (func !== focused && (isAboveFocus || isHidden[func])) {
            nodeOfStack[stack] = caller;
        } else {
            nodeOfStack[stack] = builder.child(caller, func);
        }
    }
    const emptyNode = focus ? -1 : builder.child(0, noFrame);
    const nodeOfRow = new Int32Array(stackOfRow.length);
    for (let row = 0; row < nodeOfRow.length; row++) {
        nodeOfRow[row] = nodeOfStack[stackOfRow[row]] || emptyNode;
    }
    return {tree: builder.finish(functions.length), nodeOfRow, nodeOfStack};
}

/**
 * A call of a function that is running already, directly or not, goes back to the outer call.
 * @param {Shape} shape
 * @returns {Shape}
 */
export function collapseRecursion({tree, nodeOfRow}) {
    const builder = new TreeBuilder(tree.size);
    const nodeOf = new Int32Array(tree.size);
    for (let node = 1; node < tree.size; node++) {
        const caller = nodeOf[tree.parent[node]];
        let outer = tree.outermostFunc[node] < 0 ? caller : 0;
        while (outer !== 0 && builder.func[outer] !== tree.func[node]) {
            outer = builder.parent[outer];
        }
        nodeOf[node] = outer || builder.child(caller, tree.func[node]);
    }
    return {
        tree: builder.finish(tree.functionCount),
        nodeOfRow: nodeOfRow.map(node => node < 0 ? node : nodeOf[node]),
    };
}

/**
 * Puts a frame for its part on top of each row's stack.
 * @param {Profile} profile
 * @param {Shape} shape
 * @param {Parts} parts
 * @returns {Shape}
 */
export function splitStacks(profile, {tree, nodeOfRow}, parts) {
    const builder = new TreeBuilder(tree.size);
    const splitNodeOfRow = new Int32Array(nodeOfRow.length).fill(-1);
    // A node's latest copy. Those from before the top node of a part belong to earlier parts.
    const copyOf = new Int32Array(tree.size);
    for (const [name, rows] of parts) {
        const top = builder.child(0, madeUpFunction(profile, name, KIND.part));
        copyOf[0] = top;
        for (const row of rows.filter(candidate => nodeOfRow[candidate] >= 0)) {
            const pending = [];
            for (let node = nodeOfRow[row]; copyOf[node] < top; node = tree.parent[node]) {
                pending.push(node);
            }
            for (const node of pending.reverse()) {
                copyOf[node] = builder.child(copyOf[tree.parent[node]], tree.func[node]);
            }
            splitNodeOfRow[row] = copyOf[nodeOfRow[row]];
        }
    }
    return {tree: builder.finish(profile.functions.length), nodeOfRow: splitNodeOfRow};
}
