// The menus, the splits, and what a page says of how it was made.

import assert from 'node:assert/strict';
import {test} from 'node:test';

import * as browser from './browser.js';

const {assertText, chips, clickBox, clickText, clickTrack, open, pointAtBox, press, tableRows} =
    browser;

test('menus filter by recording, region and label', async () => {
    const page = await open('export', 'shop.log', '#clock=cpu');
    await page.selectOption('#region', 'request');
    await assertText(page, '#summary', /^1\.00 s of CPU time · 250 samples/);
    await page.selectOption('#label', 'type=post');
    await assertText(page, '#summary', /^400 ms of CPU time/);
    await page.selectOption('#recording', 'inner');
    assert.ok(await page.isVisible('#empty'));
    await page.selectOption('#region', '');
    await page.selectOption('#label', '');
    await assertText(page, '#summary', /^200 ms of CPU time · 50 samples/);
    await page.selectOption('#recording', 'all');
    await assertText(page, '#summary', /^1\.80 s of CPU time/);
});

test('labels are listed heaviest first, with the values of a key together', async () => {
    const page = await open('export', 'mill.log');
    assert.deepEqual(await page.locator('#label option').allTextContents(), [
        'All labels',
        'tenant=zeta · 400 ms',
        'tenant=alpha · 200 ms',
        'tenant=mid · 100 ms',
        'job=sync · 200 ms',
    ]);
});

test('each split puts its parts on top, and they add up', async () => {
    const expected = {
        'thread': ['1.00 s main (100)', '1.00 s worker (101)', '4.00 ms sh (200)'],
        'process': ['2.00 s app (100)', '4.00 ms sh (200)', '4.00 ms sh (201)'],
        'program': ['2.00 s app', '100 ms sh'],
        'module': ['2.00 s app', '100 ms (none)'],
        'mode': ['1.00 s (unknown)', '1.00 s (waiting)', '100 ms kernel'],
        'state': ['1.10 s running', '450 ms sleeping', '400 ms on a mutex'],
        'holder': ['1.70 s (none)', '400 ms main (100)'],
        'label:job': ['1.90 s (none)', '200 ms sync'],
        'label:tenant': ['1.40 s (none)', '400 ms zeta', '200 ms alpha'],
    };
    const page = await open('export', 'mill.log', '#view=tree');
    const offered =
        await page.locator('#split option').evaluateAll(all => all.map(({value}) => value));
    assert.deepEqual(offered, ['', ...Object.keys(expected)]);
    for (const [split, parts] of Object.entries(expected)) {
        await page.selectOption('#split', split);
        const rows = (await tableRows(page, '#tree')).map(row => row.replace(/^\+ | [\d.]+%/g, ''));
        assert.deepEqual(rows.slice(0, 3), parts);
        await assertText(page, '#status', /^all\s+Total 2\.10 s/);
    }

    const shop = await open('export', 'shop.log', '#clock=cpu&split=region');
    assert.match(await pointAtBox(shop, 1, 0.9), /^request\/db Total 400 ms/);
    assert.match(await pointAtBox(shop, 4, 0.9), /^query Total 400 ms/);
});

test('parts stay on top of an inverted graph, and one can be kept', async () => {
    const page = await open('export', 'mill.log', '#split=state&inverted=1');
    assert.match(await pointAtBox(page, 1, 0.85), /^on a mutex Total 400 ms/);
    assert.match(await pointAtBox(page, 2, 0.85), /^lock .* Own 400 ms/);
    assert.match(await pointAtBox(page, 4, 0.85), /^work /);
    assert.equal(await pointAtBox(page, 5, 0.85), '');
    await clickBox(page, 1, 0.85);
    await clickText(page, 'Only this');
    assert.deepEqual(await chips(page), ['state on a mutex']);
    await assertText(page, '#summary', /^400 ms of wall time/);
});

test('a wall-clock log opens on wall time, which others do not offer', async () => {
    await assertText(await open('export', 'shop.log'), '#summary', /^3\.80 s of wall/);
    await assertText(await open('export', '--wall', 'shop.log'), '#summary', /^3\.80 s of wall/);
    const page = await open('export', 'before.log', '#clock=wall');
    assert.ok(await page.isDisabled('#wall'));
    await assertText(page, '#summary', /^6\.80 s of CPU/);
    // Wall time would leave out the log that has none.
    await assertText(await open('export', 'shop.log', 'before.log'), '#summary', / of CPU/);
});

test('a page says where stacks end early', async () => {
    await assertText(await open('export', 'shop.log'), '#warnings', /^stacks end early in libz/);
});

test('a page says what was filtered out of it', async () => {
    assert.ok(await (await open('export', 'before.log')).isHidden('#warnings'));
    const page = await open('export', '--thread', 'main', '--from=0.5s', 'shop.log');
    await assertText(
        page, '#warnings', /^This page holds only what passed --thread main --from 0\.5s$/);
    const diff = await open('diff', '--thread', 'main', 'before.log', 'after.log');
    await assertText(diff, '#warnings', /passed --thread main$/);
});

const INERT_NAME = '(1) </script><img src=x onerror=alert(1)><!--"\';\\x0a\\x1b[2J\\xff\\ é';

test('hostile names stay text', async () => {
    const page = await open('export', 'hostile.log');
    assert.equal(await page.textContent('#title'), INERT_NAME);
    assert.ok((await pointAtBox(page, 2, 0.5)).startsWith(`${INERT_NAME} Total 40.0 ms`));
    assert.ok((await tableRows(page))[0].includes(INERT_NAME));
    assert.ok((await page.textContent('#warnings')).endsWith(INERT_NAME));
    await page.selectOption('#region', INERT_NAME);
    await page.selectOption('#label', `${INERT_NAME}=${INERT_NAME}`);
    await clickTrack(page, 0);
    assert.deepEqual(await chips(page), ['thread </script>"\\x0a\\x1b[2J (100)']);
    await page.selectOption('#split', `label:${INERT_NAME}`);
    await page.click('#functions tr');
    await page.reload();
    await assertText(page, '#summary', /^40\.0 ms/);
    assert.equal(await page.textContent('#status strong'), INERT_NAME);
    await page.locator('h1').click();
    await press(page, '1', '2', '3');
    assert.equal(await page.locator('img').count(), 0);
});
