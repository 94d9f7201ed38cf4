// What leaves the page: a copy of it as a file, and text for the clipboard.

import {create, element} from './dom.js';

// Taken before anything is drawn. A served page cannot be fetched again: it would be a new profile.
const untouchedPage = /** @type {HTMLElement} */ (document.documentElement.cloneNode(true));

/**
 * @param {string} name
 * @param {string} state As in the address.
 */
export function savePage(name, state) {
    untouchedPage.dataset.state = state;
    untouchedPage.querySelector('#pieces')?.remove();  // they may have been loading
    untouchedPage.querySelector('body')?.append(element('pieces').cloneNode(true));
    // eslint-disable-next-line no-restricted-properties -- this writes markup, and parses none
    const file = new Blob(['<!DOCTYPE html>\n', untouchedPage.outerHTML], {type: 'text/html'});
    const link = Object.assign(create('a'), {href: URL.createObjectURL(file), download: name});
    link.click();
    URL.revokeObjectURL(link.href);
}

/**
 * navigator.clipboard is missing from a page that another machine serves over HTTP.
 * @param {string} text
 * @returns {boolean} Whether it was copied.
 */
export function copyText(text) {
    /** @param {ClipboardEvent} event */
    function fill(event) {
        event.clipboardData?.setData('text/plain', text);
        event.preventDefault();
    }
    document.addEventListener('copy', fill);
    const isCopied = document.execCommand('copy');
    document.removeEventListener('copy', fill);
    return isCopied;
}
