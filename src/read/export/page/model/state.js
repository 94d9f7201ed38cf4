// All that the user has chosen, and its form in the address. The views hold nothing else that a
// reload would lose: each draws what the state says, and asks for changes to it.

export const START_STATE = {
    /** One of VIEWS. */
    view: 'flame',
    /** "cpu" or "wall"; "" for the one that suits the log. */
    clock: '',
    /** The widths of a comparison are those of the run before. */
    before: false,
    inverted: false,
    split: '',
    scriptOnly: false,
    collapse: false,

    recording: '',
    region: '',
    label: '',
    /** Parts of splits, as onlyEntry writes them. */
    only: /** @type {string[]} */ ([]),
    /** The selected time, as spanText writes it. */
    range: '',
    /** This and the next three are keys of functions. */
    focus: '',
    hide: /** @type {string[]} */ ([]),
    drop: /** @type {string[]} */ ([]),
    func: '',

    search: '',
    /** The trail of the box that fills the flame graph, and "*N" if N siblings do, from it on. */
    zoom: '',
    /** The trail of the selected box. */
    at: '',
    /** The selected box of the flame chart: "DEPTH_NANOSECONDS". */
    moment: '',
    /** The rows of trees that were opened or closed. */
    toggled: /** @type {string[]} */ ([]),
    /** The time that the timeline shows. */
    window: '',
    allTracks: false,
    /** The title of the table's column, after "-" if it is reversed. */
    sort: '',
    /** "light" or "dark"; "" for the system's. */
    theme: '',
};

/** @typedef {typeof START_STATE} State */

/**
 * Changes the state. Changes that follow each other with one `gesture`, such as the letters of a
 * search, are one step of the browser's history.
 * @typedef {(changes: Partial<State>, gesture?: string) => void} Update
 */

export const VIEWS = ['flame', 'tree', 'chart', 'function'];

/** For changes after which the trails would lead somewhere else. */
export const NO_PLACE = {
    zoom: '',
    at: '',
    toggled: []
};

/** @param {State} state */
export function stateText(state) {
    const parameters = new URLSearchParams();
    for (const [name, value] of Object.entries(state)) {
        if (value && value !== START_STATE[/** @type {keyof State} */ (name)]) {
            [value].flat().forEach(item => parameters.append(name, item === true ? '1' : item));
        }
    }
    return parameters.toString();
}

/**
 * @param {string} text
 * @returns {State}
 */
export function parseState(text) {
    const parameters = new URLSearchParams(text);
    const entries = Object.entries(START_STATE).map(([name, start]) => {
        if (Array.isArray(start)) {
            return [name, parameters.getAll(name)];
        }
        const value = parameters.get(name);
        return [name, typeof start === 'boolean' ? value === '1' : value ?? start];
    });
    return Object.fromEntries(entries);
}
