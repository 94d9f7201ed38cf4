// Finding and making elements. Text only ever goes in as text, never as markup.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function typedElement(id, type) {
    const found = document.getElementById(id);
    if (!(found instanceof type)) {
        throw new Error(`the page has no ${type.name} #${id}`);
    }
    return found;
}

/** @param {string} id */
export function element(id) {
    return typedElement(id, HTMLElement);
}

/** @param {string} id */
export function input(id) {
    return typedElement(id, HTMLInputElement);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {...(Node|string)} children
 */
export function create(tag, ...children) {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
}

/**
 * @template {HTMLElement} T
 * @param {string} className
 * @param {T} made
 */
export function styled(className, made) {
    made.className = className;
    return made;
}

/**
 * @param {string} text
 * @param {string} title
 * @param {() => void} action
 */
export function button(text, title, action) {
    return Object.assign(create('button', text), {type: 'button', title, onclick: action});
}

/**
 * Runs the action that belongs to a key, if there is one.
 * @param {KeyboardEvent} event
 * @param {Record<string, () => void>} actions
 */
export function dispatchKey(event, actions) {
    const isShortcutOfBrowser = event.ctrlKey || event.metaKey || event.altKey;
    if (!isShortcutOfBrowser && Object.hasOwn(actions, event.key)) {
        event.preventDefault();
        actions[event.key]();
    }
}
