// What is added up over stacks: one array per measure, indexed by row, node or function.

/**
 * @typedef {object} Sum
 * @property {number} ns The time that sets a width.
 * @property {number} samples
 * @property {number} waiting The part of ns that was spent off the CPU.
 * @property {number} before
 * @property {number} after
 * @property {number} variance
 */

/** @typedef {keyof Sum} Measure */
/** @typedef {Map<Measure, Float64Array>} Weights */

export const ERROR_SIGMAS = 1.96;

/** @returns {Sum} */
export function emptySum() {
    return {ns: 0, samples: 0, waiting: 0, before: 0, after: 0, variance: 0};
}

/** @param {Sum} sum */
export function isEmpty(sum) {
    return sum.ns + sum.before + sum.after === 0;
}

/**
 * @param {Weights} weights
 * @param {Measure} measure
 */
export function column(weights, measure) {
    return weights.get(measure) ?? new Float64Array(0);
}

/**
 * @param {Weights} weights
 * @param {number[]} indices
 */
export function sumOf(weights, indices) {
    const sum = emptySum();
    for (const [measure, values] of weights) {
        let total = 0;
        for (const index of indices) {
            total += values[index];
        }
        sum[measure] = total;
    }
    return sum;
}

/**
 * @param {Weights} weights
 * @param {(values: Float64Array) => Float64Array} transform
 * @returns {Weights}
 */
export function mapWeights(weights, transform) {
    return new Map([...weights].map(([measure, values]) => [measure, transform(values)]));
}

/**
 * Adds each weight to the bin that `binOf` names, or to none for -1.
 * @param {Weights} weights
 * @param {ArrayLike<number>} binOf
 * @param {number} binCount
 */
export function gather(weights, binOf, binCount) {
    return mapWeights(weights, values => {
        const bins = new Float64Array(binCount);
        for (let index = 0; index < values.length; index++) {
            if (binOf[index] >= 0) {
                bins[binOf[index]] += values[index];
            }
        }
        return bins;
    });
}

/** How far an estimate may be off, 95% of the time. */
export function errorOf(/** @type {Sum} */ sum) {
    return ERROR_SIGMAS * Math.sqrt(sum.variance);
}

/**
 * @param {Sum} sum
 * @param {number} sigmas
 * @returns {{ns: number, error: number, verdict: 'slower'|'faster'|'noise'}}
 */
export function changeOf(sum, sigmas) {
    const ns = sum.after - sum.before;
    const error = sigmas * Math.sqrt(sum.variance);
    if (Math.abs(ns) <= error) {
        return {ns, error, verdict: 'noise'};
    }
    return {ns, error, verdict: ns > 0 ? 'slower' : 'faster'};
}
