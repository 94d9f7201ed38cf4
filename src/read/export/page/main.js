// Joins the parts. Everything goes one way: a gesture changes the state in the address, the
// analysis works out what that asks for, and each view draws it. model/ knows nothing of the
// document, ui/ nothing of this page's layout, and views/ uses both.

import {Analysis} from './model/analysis.js';
import {parseProfile} from './model/data.js';
import {VIEWS} from './model/state.js';
import {isEmpty} from './model/weights.js';
import {Address} from './ui/address.js';
import {setTheme} from './ui/colors.js';
import {dispatchKey, element, input, typedElement} from './ui/dom.js';
import {hideTooltip} from './ui/tooltip.js';
import {actionsFor, hideContextMenu} from './views/actions.js';
import {FlameChart} from './views/chart.js';
import {Controls} from './views/controls.js';
import {FunctionDetails} from './views/details.js';
import {Finder} from './views/finder.js';
import {FlameGraph} from './views/flame.js';
import {Menus} from './views/menus.js';
import {showStatus} from './views/status.js';
import {FunctionTable} from './views/table.js';
import {Timeline} from './views/timeline.js';
import {CallTree} from './views/tree.js';

/** @import {Profile} from './model/data.js' */
/** @import {State} from './model/state.js' */
/** @import {Action} from './views/actions.js' */
/** @import {View} from './views/view.js' */

class Page {
    /** @param {Profile} profile */
    constructor(profile) {
        const {timing} = profile;
        const analysis = this.analysis = new Analysis(profile);
        const address = new Address(state => this.show(state));
        const update = this.update = address.update;

        const flame = new FlameGraph(analysis, update);
        const table = new FunctionTable(analysis, update, func => flame.light(func));
        /** @type {Record<string, View>} */
        this.views = {
            flame,
            tree: new CallTree(analysis, update),
            function:
                new FunctionDetails(analysis, update, () => table.rows().map(row => row.func)),
            ...timing && {chart: new FlameChart(analysis, timing, update)},
        };
        this.finder = new Finder(analysis, update, () => this.views[analysis.view()]);
        this.parts = [
            new Controls(analysis, update),
            ...timing ?
                [new Menus(analysis, timing, update), new Timeline(analysis, timing, update)] :
                [],
            this.finder,
            table,
        ];
        /** @type {Action[]} Those of the selected box. */
        this.actions = [];

        this.prefersDark = matchMedia('(prefers-color-scheme: dark)');
        this.prefersDark.addEventListener('change', () => this.show(analysis.state));
        document.addEventListener('keydown', event => this.press(event));
        document.addEventListener('click', hideContextMenu);
        addEventListener('scroll', hideTooltip);
        this.show(address.state);
    }

    /** @param {State} state */
    show(state) {
        const {analysis} = this;
        const hadKeyboard = element('view-panel').contains(document.activeElement);
        analysis.state = state;
        hideTooltip();
        hideContextMenu();
        setTheme(state.theme ? state.theme === 'dark' : this.prefersDark.matches);
        const hasTime = !isEmpty(analysis.whole());
        const name = analysis.view();
        VIEWS.forEach(other => element(`${other}-view`).hidden = other !== name);
        element('view-panel').dataset.view = name;
        element('empty').hidden = hasTime;
        this.parts.forEach(part => part.show());

        const view = this.views[name];
        const selected = hasTime ? view.selected() : null;
        this.actions = selected ? actionsFor(analysis, this.update, selected.func) : [];
        showStatus(analysis, selected, this.actions);
        view.show();
        if (hadKeyboard && !element('view-panel').querySelector(':focus')?.checkVisibility()) {
            this.focusView();
        }
    }

    focusView() {
        const view = this.analysis.view();
        element(view === 'function' ? 'callers' : view).focus({preventScroll: true});
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const isTyping =
            event.target === input('search') || event.target instanceof HTMLSelectElement;
        if (document.body.inert || typedElement('keys', HTMLDialogElement).open) {
            return;
        }
        dispatchKey(event, {Escape: () => this.stepBack()});
        if (isTyping) {
            return;
        }
        const {inverted} = this.analysis.state;
        const views = VIEWS.map((view, index) => [index + 1, () => {
                                    this.update({view});
                                    this.focusView();
                                }]);
        dispatchKey(event, {
            ...Object.fromEntries([...views, ...this.actions.map(({key, run}) => [key, run])]),
            '/': () => input('search').select(),
            'n': () => this.finder.step(1),
            'N': () => this.finder.step(-1),
            '?': () => element('help').click(),
            'f': () => this.focusView(),
            'l': () => element('timeline').focus(),
            'i': () => input(inverted ? 'top-down' : 'inverted').click(),
            'r': () => input('collapse').click(),
            'w': () => input(this.analysis.isWall() ? 'cpu' : 'wall').click(),
            't': () => element('theme').click(),
        });
    }

    stepBack() {
        const {search, zoom, at, range, window} = this.analysis.state;
        if (!element('menu').hidden) {
            hideContextMenu();
        } else if (search) {
            this.update({search: ''});
        } else if (zoom || at) {
            this.update({zoom: '', at: ''});
        } else if (range || window) {
            this.update({range: '', window: '', moment: ''});
        } else {
            this.update({only: [], focus: '', hide: [], drop: []});
        }
        if (document.activeElement === input('search')) {
            this.focusView();
        }
    }
}

// This may run while the pieces, which follow it, are still loading. Only the first picture can do
// without them, so any other view, and every gesture, waits.
const loading = document.readyState === 'loading' &&
    new Promise(resolve => document.addEventListener('readystatechange', resolve, {once: true}));
if (location.hash || document.documentElement.dataset.state) {
    await loading;
}
new Page(
    parseProfile(element('profile').textContent ?? '', () => element('pieces').textContent ?? ''));
document.body.inert = true;
await loading;
document.body.inert = false;
