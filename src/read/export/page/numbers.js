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

/** @param {number} ns */
export function formatChange(ns) {
    if (ns === 0) {
        return '0';
    }
    return (ns > 0 ? '+' : '−') + formatTime(Math.abs(ns));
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
