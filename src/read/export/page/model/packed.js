// Reads the numbers that packed_text.c writes.

// A number's digits come lowest first. The last is in another range of characters.
const BASE = 31;
const INNER_ZERO = '='.charCodeAt(0);
const LAST_ZERO = ']'.charCodeAt(0);

export class Unpacker {
    /** @param {string} text */
    constructor(text, at = 0) {
        this.text = text;
        this.at = at;
    }

    next() {
        let number = 0;
        let scale = 1;
        let code = this.text.charCodeAt(this.at++);
        for (; code < LAST_ZERO; code = this.text.charCodeAt(this.at++)) {
            number += scale * (code - INNER_ZERO);
            scale *= BASE;
        }
        return number + scale * (code - LAST_ZERO);
    }
}

/** @param {string} text */
export function unpackColumn(text) {
    const numbers = new Unpacker(text);
    const values = new Float64Array(numbers.next());
    const unit = numbers.next();
    for (let index = 0; index < values.length; index++) {
        values[index] = unit * numbers.next();
    }
    return values;
}
