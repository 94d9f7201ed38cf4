// The menus that filter by recording, region and label.

import {create, typedElement} from './dom.js';

/** @import {Timing} from './data.js' */

// A label may have a million values, which no menu can hold.
const MOST_CHOICES = 200;

/** @typedef {Map<string, Set<number>>} Choices Each names some recordings, or some contexts. */

export class Menu {
    /**
     * @param {string} id
     * @param {Choices} choices
     * @param {(member: number) => number} weightOf Decides which stay if there are too many.
     */
    constructor(id, choices, weightOf) {
        const weighed = [...choices].map(([text, members]) => {
            const weight = [...members].reduce((sum, member) => sum + weightOf(member), 0);
            return {text, members, weight};
        });
        const collator = new Intl.Collator('en', {numeric: true});
        this.choices = weighed.sort((a, b) => b.weight - a.weight).slice(0, MOST_CHOICES);
        this.choices.sort((a, b) => collator.compare(a.text, b.text));

        this.select = typedElement(id, HTMLSelectElement);
        this.select.append(create('option', `All ${id}s`));
        this.select.append(...this.choices.map(choice => create('option', choice.text)));
        if (choices.size > MOST_CHOICES) {
            const left = choices.size - MOST_CHOICES;
            const note = create('option', `${left} smaller ones: export with --${id}`);
            note.disabled = true;
            this.select.append(note);
        }
        this.select.hidden = choices.size === 0;
    }

    chosen() {
        return this.choices[this.select.selectedIndex - 1]?.members ?? null;
    }
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string[]} textsOf
 * @returns {Choices}
 */
function choicesOf(items, textsOf) {
    /** @type {Choices} */
    const choices = new Map();
    items.forEach((item, index) => {
        for (const text of textsOf(item)) {
            choices.set(text, (choices.get(text) ?? new Set()).add(index));
        }
    });
    return choices;
}

/** @param {Timing} timing */
export function makeMenus({contexts, recordings, recordingSets, groups, rows}) {
    const contextNs = new Float64Array(contexts.length);
    const recordingNs = new Float64Array(recordings.length);
    rows.group.forEach((group, row) => {
        contextNs[groups.context[group]] += rows.ns[row];
        for (const recording of recordingSets[groups.recordings[group]]) {
            recordingNs[recording] += rows.ns[row];
        }
    });

    const several = recordings.length > 1 ? recordings : [];
    const named = choicesOf(several, recording => [recording.name]);
    const regions = choicesOf(contexts, context => context.regions);
    const labels = choicesOf(contexts, context => context.labels);
    return {
        recording: new Menu('recording', named, recording => recordingNs[recording]),
        region: new Menu('region', regions, context => contextNs[context]),
        label: new Menu('label', labels, context => contextNs[context]),
    };
}
