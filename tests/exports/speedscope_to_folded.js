// Checks a file against speedscope's own schema, and prints it as folded stacks under thread names.

import Ajv from 'ajv';
import assert from 'node:assert/strict';
import {readFileSync} from 'node:fs';
import {createRequire} from 'node:module';

const schema = createRequire(import.meta.url)('speedscope/dist/release/file-format-schema.json');
const text = new TextDecoder('utf-8', {fatal: true}).decode(readFileSync(process.argv[2]));
const file = JSON.parse(text);
const ajv = new Ajv();
assert.ok(ajv.validate(schema, file), ajv.errorsText());

for (const {name, unit, samples, weights, startValue, endValue} of file.profiles) {
    assert.equal(unit, 'nanoseconds');
    assert.equal(samples.length, weights.length);
    assert.equal(weights.reduce((sum, weight) => sum + weight, startValue), endValue);
    console.log(`# ${name}`);
    samples.forEach((stack, index) => {
        const names = stack.map(frame => file.shared.frames[frame].name);
        console.log(`${names.join(';')} ${weights[index]}`);
    });
}
