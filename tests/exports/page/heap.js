// The metrics of the heap, on its golden log.

import assert from 'node:assert/strict';
import {test} from 'node:test';
import {fileURLToPath} from 'node:url';

import {assertText, open, pointAtBox, tableRows} from './browser.js';

const LOG = fileURLToPath(new URL('../../golden/version1.1-heap.log', import.meta.url));

test('bytes are shown as bytes, with their error', async () => {
    const page = await open('export', '--metric', 'live', LOG);
    await assertText(page, '#summary', /^1\.2 MiB ± 853\.9 KiB live · 1 sample/);
    assert.match((await tableRows(page))[0], /^1\.2 MiB 100\.0% .* cache/);
    assert.equal(await page.getAttribute('#functions td.figure', 'title'), '± 853.9 KiB');
    assert.match(await pointAtBox(page, 2, 0.5), /^cache Total 1\.2 MiB ± 853\.9 KiB/);
    assert.equal(await page.isVisible('#chart-choice'), false);
});

test('memory is on the timeline of any metric', async () => {
    const page = await open('export', LOG);
    await assertText(page, '#summary', /^8\.00 ms of CPU time/);
    assert.equal(
        await page.getAttribute('#memory', 'aria-label'), 'resident ≤ 4.0 MiB, live ≤ 1.2 MiB');
});

test('a comparison of the heap speaks of more and less', async () => {
    const page = await open('diff', '--metric', 'live', '--since', '5ms', LOG);
    await assertText(page, '#summary', /^512\.0 KiB → 1\.2 MiB live/);
    await assertText(page, '#legend', /more\s+less/);
});
