// Numbers as people read them.

const UNITS = [
    {ns: 1e9, name: 's'},
    {ns: 1e6, name: 'ms'},
    {ns: 1e3, name: 'µs'},
];

/**
 * @param {number} ns
 * @param {number} [resolution] The smallest difference that must show; else three digits do.
 */
export function formatTime(ns, resolution) {
    if (ns === 0) {
        return '0';
    }
    const unit = UNITS.find(candidate => ns >= candidate.ns * 0.9995) ?? UNITS[UNITS.length - 1];
    const lastDigit = resolution ?? ns / 99.95;
    const decimals = Math.ceil(-Math.log10(lastDigit / unit.ns) - 1e-9);
    return `${(ns / unit.ns).toFixed(clamp(decimals, 0, 6))} ${unit.name}`;
}

/** @type {Record<string, string>} By the names that `prof --metric` takes. */
const HEAP_WORDS = {
    live: 'live',
    peak: 'at the peak',
    allocated: 'allocated',
    allocations: 'allocations'
};

/** What the page's weights measure. Their names say "ns" and "time" whichever it is. */
export const metric = {
    name: 'cpu',
    /** What follows an amount of the heap; "" for time. */
    heapWords: ''
};

/** @param {string} name */
export function setMetric(name) {
    Object.assign(metric, {name, heapWords: HEAP_WORDS[name] ?? ''});
}

/** @param {number} bytes */
export function formatBytes(bytes) {
    const power = clamp(Math.floor(Math.log2(Math.max(1, bytes)) / 10), 0, 5);
    const unit = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'][power];
    return bytes === 0 ? '0' : `${(bytes / 1024 ** power).toFixed(power > 0 ? 1 : 0)} ${unit}`;
}

/** @param {number} amount In the metric's unit. */
export function formatAmount(amount) {
    if (metric.name === 'allocations') {
        return Math.round(amount).toLocaleString('en');
    }
    return metric.heapWords ? formatBytes(amount) : formatTime(amount);
}

/** @param {string} verdict Of a change in time. */
export function formatVerdict(verdict) {
    const ofHeap = verdict === 'slower' ? 'more' : 'less';
    return verdict === 'noise' ? 'within the error' : metric.heapWords ? ofHeap : verdict;
}

/**
 * A time on the axis, which `prof --from` takes as it is.
 * @param {number} ns
 * @param {number} resolution
 */
export function formatMoment(ns, resolution) {
    return (ns < 0 ? '−' : '') + formatTime(Math.abs(ns), resolution);
}

/**
 * Both ends with all of their digits.
 * @param {{from: number, to: number}} span
 */
export function formatSpan({from, to}) {
    let resolution = 1e9;
    while (resolution > 1e3 && (from % resolution !== 0 || to % resolution !== 0)) {
        resolution /= 10;
    }
    return `${formatMoment(from, resolution)} to ${formatMoment(to, resolution)}`;
}

/**
 * @param {number} before
 * @param {number} after
 */
export function formatGrowth(before, after) {
    if (before === 0 || after === 0) {
        return before === 0 ? 'new' : 'gone';
    }
    if (after === before) {
        return '0%';
    }
    if (after >= 10 * before) {
        return `×${Math.round(after / before)}`;
    }
    const percent = Math.abs(100 * (after - before) / before);
    const digits = percent.toFixed(percent < 10 ? 1 : 0);
    return `${after < before ? '−' : '+'}${digits}%`;
}

/** @param {number} ns */
export function formatChange(ns) {
    if (ns === 0) {
        return '0';
    }
    return (ns > 0 ? '+' : '−') + formatAmount(Math.abs(ns));
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
    const percent = whole > 0 ? 100 * part / whole : 0;
    if (percent > 0 && percent < 0.05) {
        return '<0.1%';
    }
    // Rounding must not turn "nearly all" into "all". A nanosecond is the error of the sums.
    return `${(whole - part > 1 ? Math.min(percent, 99.9) : percent).toFixed(1)}%`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatCount(count, noun) {
    return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
    return Math.max(low, Math.min(high, value));
}

/**
 * A 32-bit number that depends on the text alone, and so holds from page to page.
 * @param {string} text
 */
export function hashText(text) {
    let hash = 0x811c9dc5;
    for (let index = 0; index < text.length; index++) {
        hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
    }
    return Math.imul(hash ^ (hash >>> 15), 0x85ebca6b) >>> 0;
}
