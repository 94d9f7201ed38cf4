// Finds functions by name, and their places in a graph.

import {column} from './weights.js';

/** @import {WeighedTree} from './boxes.js' */
/** @import {Func} from './data.js' */

/**
 * Looks at each name in full and as it is shortened.
 * @param {Func[]} functions
 * @param {string} typed Text to find in any case, or /a regular expression/ and its flags.
 * @returns {Uint8Array|SyntaxError|null} 1 for each function that matches; null for no query.
 */
export function matchFunctions(functions, typed) {
    const query = typed.trim();
    const [, pattern, flags] = /^\/(.+)\/([gimsu]*)$/.exec(query) ?? [];
    const text = query.toLowerCase();
    /** @type {(name: string) => boolean} */
    let test = name => name.toLowerCase().includes(text);
    try {
        if (pattern) {
            const expression = new RegExp(pattern, flags.replace('g', ''));
            test = name => expression.test(name);
        }
    } catch (error) {
        return /** @type {SyntaxError} */ (error);
    }
    /** @type {(func: Func, index: number) => number} */
    const matches = ({name, shortName}, index) =>
        Number(index > 0 && (test(name) || test(shortName)));
    return query ? Uint8Array.from(functions, matches) : null;
}

/**
 * An inverted graph has a function on top if it has time of its own, and else below what it calls.
 * @param {WeighedTree} weighed
 * @param {number} node
 */
function invertedPath({tree, own, totals}, node) {
    const [ownNs, totalNs] = [column(own, 'ns'), column(totals, 'ns')];
    let leaf = node;
    while (ownNs[leaf] === 0) {
        leaf = tree.children(leaf).reduce((a, b) => totalNs[b] > totalNs[a] ? b : a);
    }
    return tree.functionsAbove(leaf, tree.parent[node]);
}

/**
 * The boxes of matching functions, the heaviest first. An inverted graph gives one for each
 * function and part.
 * @param {WeighedTree} weighed
 * @param {Uint8Array} matches
 * @param {{inverted: boolean, isSplit: boolean}} graph
 * @returns {(() => number[])[]} Each gives the functions on the way from the root.
 */
export function matchingPaths(weighed, matches, {inverted, isSplit}) {
    const {tree} = weighed;
    const [ownNs, totalNs] = [column(weighed.own, 'ns'), column(weighed.totals, 'ns')];
    const nodes = tree.nodesWhere(node => matches[tree.func[node]] && totalNs[node] > 0);
    if (!inverted) {
        nodes.sort((a, b) => totalNs[b] - totalNs[a]);
        return nodes.map(node => () => tree.functionsAbove(node).reverse());
    }
    nodes.sort((a, b) => ownNs[b] - ownNs[a] || totalNs[b] - totalNs[a]);
    /** @type {Map<string, () => number[]>} */
    const paths = new Map();
    for (const node of nodes) {
        const part = isSplit ? tree.functionsAbove(node).slice(-1) : [];
        const key = `${part} ${tree.func[node]}`;
        if (!paths.has(key)) {
            paths.set(key, () => [...part, ...invertedPath(weighed, node)]);
        }
    }
    return [...paths.values()];
}
