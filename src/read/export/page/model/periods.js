// When the time of the rows was spent. A period is what one group spent in a slice of time, or in a
// run of slices, and a piece is one row's part of a period. Both come as packed numbers, from
// page_periods.c; the pieces of a period are unpacked only when they are needed.
//
//     period  the step to its group, 1 if it starts before the last one, the step to its first
//             slice, its slices, ns, samples, and the length of its pieces' text
//     pieces  the unit of their ns; then for each, twice the step to its row, plus 1 if these
//             follow and are not as before: ns in that unit, samples, and for the heap an error

import {metric} from './numbers.js';
import {Unpacker} from './packed.js';

/** @typedef {(row: number, ns: number, samples: number, error: number) => void} PieceVisitor */

/** The arrays are by period. The time of each is spread evenly from its start to its end. */
export class Periods {
    /**
     * @param {string} text
     * @param {number} sliceNs
     * @param {() => string} readPieces
     */
    constructor(text, sliceNs, readPieces) {
        this.readPieces = readPieces;
        this.pieces = '';
        /** @type {number[]} */
        this.group = [];
        /** @type {number[]} */
        this.start = [];
        /** @type {number[]} */
        this.end = [];
        /** @type {number[]} */
        this.ns = [];
        /** @type {number[]} */
        this.samples = [];
        /** Where its pieces start in their text; there is one more, for the end. */
        this.offset = [0];
        const numbers = new Unpacker(text);
        for (let group = 0, slice = 0, offset = 0; numbers.at < text.length;) {
            this.group.push(group += numbers.next());
            slice += (numbers.next() ? -1 : 1) * numbers.next();
            this.start.push(slice * sliceNs);
            this.end.push((slice + numbers.next()) * sliceNs);
            this.ns.push(numbers.next());
            this.samples.push(numbers.next());
            this.offset.push(offset += numbers.next());
        }
        this.count = this.group.length;
    }

    /**
     * @param {number} period
     * @param {PieceVisitor} visit
     */
    forEachPiece(period, visit) {
        this.pieces ||= this.readPieces();
        const numbers = new Unpacker(this.pieces, this.offset[period]);
        const unit = numbers.next();
        const end = this.offset[period + 1];
        for (let row = 0, ns = 0, samples = 0, error = 0; numbers.at < end;) {
            const head = numbers.next();
            row += Math.floor(head / 2);
            if (head % 2) {
                ns = unit * numbers.next();
                samples = numbers.next();
                error = metric.heapWords ? numbers.next() : 0;
            }
            visit(row, ns, samples, error);
        }
    }
}
