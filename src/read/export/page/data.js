// The data that html.c writes into the page. Long tables come as one array per column.

/**
 * @typedef {object} Functions Function 0 stands for the root of all stacks.
 * @property {string[]} name
 * @property {string[]} module The file name, or "".
 * @property {string[]} source "FILE:LINE", or "".
 * @property {number[]} kind One of KIND.
 */

/**
 * @typedef {object} Tree Stacks as a tree. Node 0 is the root, and a parent precedes its children.
 * @property {ArrayLike<number>} parent
 * @property {ArrayLike<number>} func
 */

/**
 * @typedef {object} Groups What the filters ask of a row.
 * @property {number[]} thread
 * @property {number[]} context
 * @property {number[]} recordings An index into recordingSets.
 * @property {number[]} waiting 1 for time off the CPU.
 */

/**
 * @typedef {object} Rows Time in one stack, spread evenly over `slices` slices from `slice` on.
 * @property {number[]} node
 * @property {number[]} group
 * @property {number[]} slice
 * @property {number[]} slices
 * @property {number[]} ns
 * @property {number[]} samples
 */

/**
 * @typedef {object} Comparison Two runs, by node.
 * @property {number[]} before
 * @property {number[]} after
 * @property {number[]} variance Of the change, in ns².
 * @property {number} sigmas The standard errors that a change must exceed to count.
 * @property {boolean} wall
 */

/**
 * @typedef {object} Timing
 * @property {number} startMs Unix time.
 * @property {number} sliceNs
 * @property {number} sliceCount
 * @property {boolean} wall Whether the page opens on wall time.
 * @property {{name: string, tid: number, pid: number}[]} threads
 * @property {{regions: string[], labels: string[]}[]} contexts A label is "KEY=VALUE".
 * @property {{name: string, wall: boolean}[]} recordings
 * @property {number[][]} recordingSets Overlapping recordings hold the same samples.
 * @property {Groups} groups
 * @property {Rows} rows
 */

/**
 * @typedef {object} Profile Has either a timing or a comparison.
 * @property {string} title
 * @property {string[]} warnings
 * @property {Functions} functions
 * @property {Tree} tree
 * @property {Timing} [timing]
 * @property {Comparison} [comparison]
 */

/** A marker is a frame such as [lost], which stands for no code. */
export const KIND = {
    native: 0,
    jit: 1,
    script: 2,
    marker: 3
};

/**
 * @param {string} json
 * @returns {Profile}
 */
export function parseProfile(json) {
    const profile = JSON.parse(json);
    /** @type {[string, number, string, string][]} */
    const functions = profile.functions;
    profile.functions = {
        name: functions.map(fields => fields[0]),
        kind: functions.map(fields => fields[1]),
        module: functions.map(fields => fields[2]),
        source: functions.map(fields => fields[3]),
    };
    // Parents are written as distances, which are mostly 1 and so take less room.
    const parent = Int32Array.from(profile.tree.up);
    for (let node = 0; node < parent.length; node++) {
        parent[node] = node - parent[node];
    }
    profile.tree = {parent, func: Int32Array.from(profile.tree.func)};
    return profile;
}

/**
 * @param {Functions} functions
 * @param {string} name
 * @returns {number} The new function.
 */
export function addMarker(functions, name) {
    functions.module.push('');
    functions.source.push('');
    functions.kind.push(KIND.marker);
    return functions.name.push(name) - 1;
}
