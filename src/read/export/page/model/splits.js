// The ways to split a profile into parts. The menu, the address and the filters follow from SPLITS.

/** @import {Func, Group, Profile} from './data.js' */

/**
 * @typedef {(group: Group, leaf: Func) => string|undefined} Split Names the part that a row is in.
 * @typedef {Map<string, number[]>} Parts The rows of each part, by its name.
 */

/** @type {Record<string, Split>} Named as `prof report --by` names them. */
const SPLITS = {
    thread: group => group.thread.title,
    process: group => group.thread.process.title,
    program: group => group.thread.process.program,
    module: (_, leaf) => leaf.module,
    mode: group => group.mode,
    state: group => group.state.name,
    holder: group => group.holder,
    region: group => group.regions.join('/'),
};

const LABEL_PREFIX = 'label:';

// A label may have a million values, which no graph can show.
const MOST_PARTS = 500;
export const SMALLER_PARTS = '(smaller ones)';

/**
 * @param {Profile} profile
 * @param {string} name A split's.
 * @returns {(row: number) => string}
 */
export function partNamer({timing, functions, sites, stacks, stackOfRow}, name) {
    const key = name.slice(LABEL_PREFIX.length);
    /** @type {Split} */
    const split = Object.hasOwn(SPLITS, name) ? SPLITS[name] : group => group.labels.get(key);
    return row => {
        const leaf = functions[sites.func[stacks.site[stackOfRow[row]]]];
        return (timing && split(timing.groups[timing.group[row]], leaf)) || '(none)';
    };
}

/**
 * A row of each group and one of each leaf. A split looks at only one of the two, so every part has
 * one of these rows.
 * @param {Profile} profile
 */
function exampleRows({timing, sites, stacks, stackOfRow}) {
    const group = timing?.group ?? [];
    const hasLeaf = new Uint8Array(sites.func.length);
    const rows = [];
    for (let row = 0; row < group.length; row++) {
        const site = stacks.site[stackOfRow[row]];
        if (!hasLeaf[site] || group[row] !== group[row - 1]) {
            hasLeaf[site] = 1;
            rows.push(row);
        }
    }
    return rows;
}

/**
 * The names of the splits that have more than one part.
 * @param {Profile} profile
 */
export function usefulSplits(profile) {
    const groups = profile.timing?.groups ?? [];
    const rows = exampleRows(profile);
    const keys = new Set(groups.flatMap(({labels}) => [...labels.keys()]));
    const labelSplits = [...keys].slice(0, MOST_PARTS).sort().map(key => LABEL_PREFIX + key);
    return [...Object.keys(SPLITS), ...labelSplits].filter(name => {
        const partOf = partNamer(profile, name);
        const first = rows.length > 0 && partOf(0);
        return name.startsWith(LABEL_PREFIX) || rows.some(row => partOf(row) !== first);
    });
}

/**
 * @param {Profile} profile
 * @param {string} name A split's.
 * @param {Uint8Array} passes By row.
 * @returns {Parts}
 */
export function partsOf(profile, name, passes) {
    const partOf = partNamer(profile, name);
    /** @type {Map<string, {rows: number[], ns: number}>} */
    const found = new Map();
    profile.timing?.ns.forEach((ns, row) => {
        if (passes[row]) {
            const partName = partOf(row);
            const part = found.get(partName) ?? {rows: [], ns: 0};
            part.rows.push(row);
            part.ns += ns;
            found.set(partName, part);
        }
    });
    const sorted = [...found].sort(([, a], [, b]) => b.ns - a.ns);
    const parts = new Map(sorted.slice(0, MOST_PARTS).map(([text, {rows}]) => [text, rows]));
    return parts.set(SMALLER_PARTS, sorted.slice(MOST_PARTS).flatMap(([, {rows}]) => rows));
}

/**
 * The entry of State.only that keeps one part.
 * @param {string} split
 * @param {string} part
 */
export function onlyEntry(split, part) {
    return `${split}\t${part}`;  // no logged text has a tab
}

/** @param {string} entry */
export function parseOnlyEntry(entry) {
    const [split, part = ''] = entry.split('\t');
    return {split, part};
}
