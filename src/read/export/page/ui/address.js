// Keeps the state in the address, so that reloading, going back and sharing give the same view.

import {parseState, stateText} from '../model/state.js';

/** @import {State, Update} from '../model/state.js' */

// Browsers ignore a page that rewrites its address more often.
const REWRITE_PERIOD_MS = 100;

export class Address {
    /** @param {(state: State) => void} show */
    constructor(show) {
        this.show = show;
        // A saved page opens as it was when it was saved.
        const saved = document.documentElement.dataset.state ?? '';
        this.state = parseState(location.href.includes('#') ? location.hash.slice(1) : saved);
        this.gesture = '';
        this.timer = 0;
        this.rewrite();
        addEventListener('popstate', () => {
            clearTimeout(this.timer);
            this.timer = 0;
            this.gesture = '';
            this.state = parseState(location.hash.slice(1));
            show(this.state);
        });
    }

    url() {
        const text = stateText(this.state);
        const needsHash = text !== '' || document.documentElement.dataset.state;
        return location.href.split('#')[0] + (needsHash ? `#${text}` : '');
    }

    rewrite() {
        clearTimeout(this.timer);
        this.timer = 0;
        if (this.url() !== location.href) {
            history.replaceState(null, '', this.url());
            this.timer = setTimeout(() => this.rewrite(), REWRITE_PERIOD_MS);
        }
    }

    /** @type {Update} */
    update = (changes, gesture = '') => {
        const state = {...this.state, ...changes};
        const isNewStep = stateText(state) !== stateText(this.state) &&
            (gesture === '' || gesture !== this.gesture);
        if (isNewStep) {
            this.rewrite();
            this.state = state;
            this.gesture = gesture;
            history.pushState(null, '', this.url());
        } else {
            this.state = state;
            if (this.timer === 0) {
                this.rewrite();
            }
        }
        this.show(state);
    };
}
