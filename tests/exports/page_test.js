// The HTML view. logs.h says what the logs hold.

import assert from 'node:assert/strict';
import {test} from 'node:test';

import * as browser from './browser.js';

const {assertText, clickBox, colorOfBox, open, pointAtBox, press, tableRows} = browser;

const INERT_NAME = '(1) </script><img src=x onerror=alert(1)><!--"\';\\x0a\\x1b[2J\\xff\\ é';

test('the totals and the table are the log\'s, each sample counted once', async () => {
    const page = await open('export', 'shop.log');
    assert.equal(await page.title(), './shop --serve');
    await assertText(
        page, '#summary', /^1\.80 s of CPU time · 425 samples · recorded 2026-01-31/);
    assert.deepEqual((await tableRows(page)).slice(0, 5), [
        '600 ms 33.3% 600 ms 33.3% parse app',
        '400 ms 22.2% 400 ms 22.2% query app',
        '400 ms 22.2% 400 ms 22.2% trace',
        '200 ms 11.1% 200 ms 11.1% walk app',
        '100 ms 5.6% 100 ms 5.6% inflate libz.so.1',
    ]);

    await page.getByRole('button', {name: 'Total'}).click();
    assert.match((await tableRows(page))[0], /^0 0\.0% 1\.00 s 55\.6% (main|handle)/);
    await page.getByRole('button', {name: 'Function'}).click();
    await page.getByRole('button', {name: 'Function'}).click();
    assert.match((await tableRows(page))[0], /work app$/);
});

test('boxes have tooltips, zoom and invert', async () => {
    const page = await open('export', 'shop.log');
    assert.equal(
        await pointAtBox(page, 3, 0.1),
        'parse Total 600 ms (33.3%) Own 600 ms (33.3%) Samples 150 Module app');
    assert.match(await pointAtBox(page, 3, 0.8), /^walk /);

    await clickBox(page, 2, 0.1);
    assert.match(await pointAtBox(page, 3, 0.8), /^query Total 400 ms \(22\.2%\)/);
    await press(page, 'Escape');
    assert.match(await pointAtBox(page, 3, 0.81), /^walk /);

    await page.getByText('Inverted', {exact: true}).click();
    assert.match(await pointAtBox(page, 1, 0.1), /^parse Total 600 ms/);
    assert.match(await pointAtBox(page, 3, 0.1), /^main Total 600 ms/);
});

test('a search gives the share of stacks that match, and dims the rest', async () => {
    const page = await open('export', 'shop.log');
    await page.fill('#search', 'WALK');
    await assertText(page, '#matched', /^11\.1% matched \(200 ms\)$/);
    assert.equal((await tableRows(page)).length, 1);
    assert.equal(await colorOfBox(page, 3, 0.8), 'red');
    assert.equal(await colorOfBox(page, 3, 0.1), 'grey');

    await page.fill('#search', '/^(handle|parse)$/');
    await assertText(page, '#matched', /^55\.6% matched/);
    await page.fill('#search', '/(/');
    await assertText(page, '#matched', /^Not a regular expression$/);

    await press(page, 'Escape');
    await page.getByRole('button', {name: 'query'}).click();
    await assertText(page, '#matched', /^22\.2% matched/);
});

test('menus filter by recording, region and label', async () => {
    const page = await open('export', 'shop.log');
    await page.selectOption('#region', 'request');
    await assertText(page, '#summary', /^1\.00 s of CPU time · 250 samples/);
    await page.selectOption('#label', 'type=post');
    await assertText(page, '#summary', /^400 ms of CPU time/);
    await page.selectOption('#recording', 'inner');
    await assertText(page, '#empty', /^No time/);
    await page.selectOption('#region', 'All regions');
    await page.selectOption('#label', 'All labels');
    await assertText(page, '#summary', /^200 ms of CPU time · 50 samples/);
    await page.selectOption('#recording', 'all');
    await assertText(page, '#summary', /^1\.80 s of CPU time/);
});

test('the timeline selects a time range and a thread, and clips waits', async () => {
    const page = await open('export', 'shop.log');
    await page.getByText('Wall', {exact: true}).click();
    await assertText(page, '#summary', /^3\.80 s of wall time/);

    // The timeline is 401 slices of 5 ms.
    await browser.dragTimeline(page, 250 / 401, 300 / 401);
    await assertText(page, '#clear-range', /^1\.250 s to 1\.500 s$/);
    await browser.clickTrack(page, 0);
    await assertText(page, '#clear-thread', /^main \(100\)$/);
    assert.match(await pointAtBox(page, 2, 0.5), /^poll Total 250 ms .* Waiting 250 ms/);

    await page.click('#clear-range');
    await assertText(page, '#summary', /^2\.00 s of wall time/);
});

test('wall time is offered only where it was recorded', async () => {
    assert.ok(await (await open('export', 'before.log')).isDisabled('#wall'));
    await assertText(await open('export', '--wall', 'shop.log'), '#summary', /^3\.80 s of wall/);
});

test('script and JIT frames have colours and a filter of their own', async () => {
    const page = await open('export', 'shop.log');
    assert.equal(await colorOfBox(page, 2, 0.6), 'red');
    assert.equal(await colorOfBox(page, 3, 0.6), 'blue');
    assert.equal(await colorOfBox(page, 5, 0.6), 'green');

    await page.getByText('Script frames only').click();
    assert.match(await pointAtBox(page, 1, 0.1), /^\[native\] Total 1\.20 s/);
    assert.match(await pointAtBox(page, 1, 0.8), /^update Total 400 ms .* app\.lua:3 Code script/);
    assert.match(await pointAtBox(page, 2, 0.8), /^trace Total 400 ms/);
});

test('everything works by keyboard', async () => {
    const page = await open('export', 'shop.log');
    await press(page, 'f', 'ArrowDown', 'ArrowRight', 'ArrowDown', 'ArrowRight');
    await assertText(page, '#status', /^walk · Total 200 ms/);
    await press(page, 'Enter');
    assert.match(await pointAtBox(page, 3, 0.01), /^walk /);
    await press(page, 'Backspace');
    assert.match(await pointAtBox(page, 3, 0.02), /^update /);

    await press(page, 'Escape', 'w', 'l', 'Enter', 'Shift+ArrowRight', 'Shift+ArrowRight');
    await assertText(page, '#clear-range', /^0 to 90 ms$/);
    await assertText(page, '#summary', /^88\.0 ms of wall time · 22 samples/);
    await press(page, 'Escape', '/', 'w', 'a');
    await assertText(page, '#matched', /\(200 ms\)$/);

    await press(page, 'Escape', '?');
    assert.ok(await page.isVisible('#keys'));
});

test('the theme follows the system, and can be switched', async () => {
    const page = await open('export', 'shop.log');
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    assert.equal(await background(), 'rgb(255, 255, 255)');
    await page.emulateMedia({colorScheme: 'dark'});
    await page.waitForSelector('[data-theme=dark]');
    assert.equal(await background(), 'rgb(21, 23, 27)');
    await press(page, 't');
    assert.equal(await background(), 'rgb(255, 255, 255)');
});

test('hostile names stay text', async () => {
    const page = await open('export', 'hostile.log');
    assert.equal(await page.textContent('#title'), INERT_NAME);
    assert.ok((await pointAtBox(page, 2, 0.5)).startsWith(`${INERT_NAME} Total 40.0 ms`));
    assert.ok((await tableRows(page))[0].includes(INERT_NAME));
    assert.ok((await page.textContent('#warnings')).endsWith(INERT_NAME));
    await page.selectOption('#region', INERT_NAME);
    await page.selectOption('#label', `${INERT_NAME}=${INERT_NAME}`);
    await browser.clickTrack(page, 0);
    assert.equal(await page.textContent('#clear-thread'), '</script>"\\x0a\\x1b[2J (100)');
    assert.equal(await page.locator('img').count(), 0);
});

test('empty, deep and large profiles open', async () => {
    await assertText(await open('export', 'empty.log'), '#empty', /^No time/);

    const deep = await open('export', 'deep.log');
    assert.deepEqual(await tableRows(deep), ['4.00 ms 100.0% 4.00 ms 100.0% walk libz.so.1']);

    const large = await open('export', 'large.log');
    await assertText(large, '#summary', /^400 s of CPU time · 100,000 samples/);
    await press(large, 'i');
    assert.match(await pointAtBox(large, 1, 0.9), /^3,\d{3} narrow frames Total 400 s$/);
});

test('a comparison colours only what is beyond the sampling error', async () => {
    const page = await open('diff', 'before.log', 'after.log');
    assert.deepEqual((await tableRows(page)).slice(0, 3), [
        '−2.40 s ± 475 ms 3.60 s 1.20 s parse shop',
        '+1.20 s ± 412 ms 1.20 s 2.40 s render shop',
        '+40.0 ms ± 436 ms 2.00 s 2.04 s query shop',
    ]);
    assert.equal(await colorOfBox(page, 2, 0.2), 'red');
    assert.equal(await colorOfBox(page, 2, 0.6), 'grey');
    assert.equal(await colorOfBox(page, 2, 0.9), 'blue');

    await page.getByText('Before', {exact: true}).click();
    assert.match(await pointAtBox(page, 2, 0.2), /^parse Before 3\.60 s After 1\.20 s .* faster/);
});
