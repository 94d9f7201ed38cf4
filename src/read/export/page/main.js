// Joins the controls to the views.

import {invertedBoxes, topDownBoxes} from './boxes.js';
import {setTheme, toggleTheme} from './colors.js';
import {addMarker, KIND, parseProfile} from './data.js';
import {boxStyle, legendOf, summaryOf} from './describe.js';
import {create, dispatchKey, element, input, typedElement} from './dom.js';
import {FlameGraph} from './flame.js';
import {makeMenus} from './menus.js';
import {formatShare, formatTime} from './numbers.js';
import {comparedWeights, matchNames, passingGroups, selectedWeights} from './selection.js';
import {scriptStacks, StackTree} from './stacks.js';
import {FunctionTable} from './table.js';
import {Timeline} from './timeline.js';
import {gather} from './weights.js';

/** @import {Profile} from './data.js' */
/** @import {Filters} from './selection.js' */

class Page {
    /** @param {Profile} profile */
    constructor(profile) {
        const {functions, timing} = profile;
        this.profile = profile;
        this.noScript = addMarker(functions, '[native]');
        this.fullTree = new StackTree(profile.tree, functions.name.length);
        /** @type {ReturnType<typeof scriptStacks>|null} */
        this.scripts = null;
        /** @type {number|null} The function that was clicked in the table. */
        this.picked = null;

        this.fitControlsToProfile();
        this.menus = timing && makeMenus(timing);
        this.timeline = timing && new Timeline(timing, () => this.reweigh());
        this.table = new FunctionTable(profile, func => this.pick(func));
        this.view = this.weigh();
        this.flame = new FlameGraph(this.view.root, boxStyle(profile));
        this.listen();
        this.showTracks();
        this.showView();
    }

    fitControlsToProfile() {
        const {title, warnings, functions, timing, comparison} = this.profile;
        document.title = title;
        element('title').textContent = title;
        element('warnings').append(...warnings.map(warning => create('li', warning)));
        element('warnings').hidden = warnings.length === 0;
        document.body.classList.toggle('diff', Boolean(comparison));
        for (const id of ['clock', 'recording', 'region', 'label', 'timeline-panel']) {
            element(id).hidden = !timing;
        }
        element('widths').hidden = !comparison;
        const hasScript = [KIND.jit, KIND.script].some(kind => functions.kind.includes(kind));
        element('script-choice').hidden = !hasScript;
        input('wall').checked = Boolean(timing?.wall || comparison?.wall);
        if (!timing?.recordings.some(recording => recording.wall)) {
            input('wall').disabled = true;
            element('clock').title = 'For wall time, record with --wall or PROF_WALL';
        }
    }

    listen() {
        for (const id of ['clock', 'recording', 'region', 'label']) {
            element(id).addEventListener('change', () => {
                this.showTracks();
                this.reweigh();
            });
        }
        for (const id of ['widths', 'top-down', 'inverted', 'script-only']) {
            element(id).addEventListener('change', () => this.reweigh());
        }
        const {timeline} = this;
        element('clear-range').onclick = () => timeline?.choose(null, timeline.thread);
        element('clear-thread').onclick = () => timeline?.choose(timeline.range, null);
        element('search').addEventListener('input', () => this.pick(null));
        element('help').onclick = () => typedElement('keys', HTMLDialogElement).showModal();
        element('theme').onclick = () => {
            toggleTheme();
            this.repaint();
        };
        document.addEventListener('keydown', event => this.press(event));
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const isTyping =
            event.target === input('search') || event.target instanceof HTMLSelectElement;
        if (typedElement('keys', HTMLDialogElement).open) {
            return;
        }
        dispatchKey(event, {Escape: () => this.stepBack()});
        if (event.target === input('search')) {
            dispatchKey(event, {Enter: () => element('flame').focus()});
        }
        if (!isTyping) {
            dispatchKey(event, {
                '/': () => input('search').select(),
                '?': () => element('help').click(),
                'f': () => element('flame').focus(),
                'l': () => element('timeline').focus(),
                'i': () => input(input('inverted').checked ? 'top-down' : 'inverted').click(),
                'w': () => this.timeline && input(input('wall').checked ? 'cpu' : 'wall').click(),
                't': () => element('theme').click(),
            });
        }
    }

    stepBack() {
        if (input('search').value !== '' || this.picked !== null) {
            input('search').value = '';
            this.pick(null);
        } else if (this.flame.zoomed !== this.flame.root) {
            this.flame.zoom(this.flame.root);
        } else {
            this.timeline?.choose(null, null);
        }
        if (document.activeElement === input('search')) {
            element('flame').focus();
        }
    }

    /** @returns {Filters} */
    filters() {
        return {
            wall: input('wall').checked,
            recordings: this.menus?.recording.chosen() ?? null,
            regionContexts: this.menus?.region.chosen() ?? null,
            labelContexts: this.menus?.label.chosen() ?? null,
            thread: this.timeline?.thread ?? null,
            range: this.timeline?.range ?? null,
        };
    }

    ownWeights() {
        const {timing, comparison} = this.profile;
        if (timing) {
            return selectedWeights(timing, this.filters(), this.fullTree.size);
        }
        if (comparison) {
            return comparedWeights(comparison, input('before').checked ? 'before' : 'after');
        }
        throw new Error('the page holds no profile');
    }

    /** Works out what the controls ask for. */
    weigh() {
        let tree = this.fullTree;
        let own = this.ownWeights();
        if (input('script-only').checked) {
            this.scripts ??= scriptStacks(tree, this.profile.functions, this.noScript);
            tree = this.scripts.tree;
            own = gather(own, this.scripts.nodeOf, tree.size);
        }
        const totals = tree.totals(own);
        const inverted = input('inverted').checked;
        const root = inverted ? invertedBoxes(tree, own) : topDownBoxes(tree, own, totals);
        return {tree, own, totals, inverted, root};
    }

    reweigh() {
        const wasInverted = this.view.inverted;
        this.view = this.weigh();
        if (this.view.inverted !== wasInverted) {
            this.flame.zoom(this.flame.root);
        }
        this.showView();
    }

    showTracks() {
        this.timeline?.show(passingGroups(this.timeline.timing, this.filters()));
    }

    showView() {
        const {tree, own, totals, root} = this.view;
        const {wall, range, thread} = this.filters();
        element('summary').textContent = summaryOf(this.profile, root.total, wall);
        element('empty').hidden = root.total.ns > 0;
        element('empty').textContent = 'No time was recorded that passes these filters.';
        element('clear-range').hidden = range === null;
        element('clear-thread').hidden = thread === null;
        if (this.timeline) {
            element('clear-range').textContent = range && this.timeline.rangeName(range);
            element('clear-thread').textContent =
                thread === null ? '' : this.timeline.threadName(thread);
        }
        this.showLegend();
        this.flame.show(root);
        this.table.show(tree.byFunction(own, totals), root.total);
        this.showMatches(this.searchMatches());
    }

    /** @param {number|null} func Picking a function again lets go of it. */
    pick(func) {
        this.picked = func === this.picked ? null : func;
        const found = this.searchMatches();
        this.table.markPicked(this.picked);
        if (func === null) {
            this.table.narrow(found);
        }
        this.showMatches(found);
    }

    searchMatches() {
        const search = input('search');
        search.setCustomValidity('');
        try {
            return search.value ? matchNames(this.profile.functions.name, search.value) : null;
        } catch (error) {
            search.setCustomValidity('Not a regular expression');
            search.title = String(error);
            return null;
        }
    }

    /** @param {Uint8Array|null} found */
    showMatches(found) {
        const {tree, own, root} = this.view;
        let matches = found;
        if (this.picked !== null) {
            matches = new Uint8Array(tree.functionCount);
            matches[this.picked] = 1;
        }
        let text = input('search').validationMessage;
        if (matches) {
            const ns = tree.matchedTime(own, matches);
            text = `${formatShare(ns, root.total.ns)} matched (${formatTime(ns)})`;
        }
        element('matched').textContent = text;
        this.flame.highlight(matches);
    }

    showLegend() {
        const entries = legendOf(this.profile, input('wall').checked);
        element('legend').replaceChildren(...entries.map(({name, color}) => {
            const swatch = create('i');
            swatch.style.background = color;
            return create('span', swatch, name);
        }));
    }

    repaint() {
        this.showLegend();
        this.flame.draw();
        this.timeline?.draw();
    }
}

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
setTheme(prefersDark.matches);
const page = new Page(parseProfile(element('profile').textContent ?? ''));
prefersDark.addEventListener('change', () => {
    setTheme(prefersDark.matches);
    page.repaint();
});
