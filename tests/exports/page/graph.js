// The flame graph, the table, the search and the comparison.

import assert from 'node:assert/strict';
import {test} from 'node:test';

import * as browser from './browser.js';

const {assertText, clickBox, clickText, colorOfBox, open, pointAtBox, press, runProf, tableRows} =
    browser;

test('the totals and the table are the log\'s, each sample counted once', async () => {
    const page = await open('export', 'shop.log', '#clock=cpu');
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
    assert.match((await tableRows(page))[0], /^1\.00 s 55\.6% (main|handle)/);
    await page.click('#columns .name button');
    await page.click('#columns .name button');
    assert.match((await tableRows(page))[0], /work app$/);
});

test('boxes have tooltips, zoom and invert', async () => {
    const page = await open('export', 'shop.log', '#clock=cpu');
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
    assert.match(await pointAtBox(page, 3, 0.1), /^main Total 1\.00 s .* Through here 600 ms/);
});

test('an inverted box tells a function\'s total from its own time', async () => {
    const page = await open('export', 'mill.log', '#clock=cpu&inverted=1');
    await page.fill('#search', 'update');
    await press(page, 'Enter');
    await assertText(page, '#status', /^update\s+Total 600 ms \(54\.5%\)\s+Own 200 ms \(18\.2%\)/);
    await press(page, 'Escape', '2');
    assert.ok((await tableRows(page, '#tree')).includes('+ 200 ms 18.2% 600 ms 54.5% update app'));
});

test('a tooltip goes when what it describes has changed', async () => {
    const page = await open('export', 'shop.log');
    let share = 0.1;
    for (const change of [() => press(page, 'i'), () => press(page, 'w'), () => page.goBack()]) {
        assert.notEqual(await pointAtBox(page, 1, share += 0.01), '');
        await change();
        await page.locator('#tooltip').waitFor({state: 'hidden'});
    }
});

test('narrow frames can be clicked', async () => {
    const page = await open('export', 'large.log', '#inverted=1');
    await assertText(page, '#summary', /^400 s of CPU time · 100,000 samples/);
    assert.match(await pointAtBox(page, 1, 0.5), /^100 narrow frames Together/);
    await clickBox(page, 1, 0.5);
    assert.match(await pointAtBox(page, 1, 0.5), /^function_\d+ Total/);

    // The last sample of main;update;crunch is four pixels wide, and the click is beside them.
    const mill = await open('export', 'mill.log', '#clock=cpu&range=0.9_1.5&drop=ping');
    await mill.setViewportSize({width: 420, height: 900});
    await mill.waitForFunction(() => document.querySelector('#flame canvas').width < 420);
    await clickBox(mill, 3, 0.017);
    await assertText(mill, '#status', /^crunch\s+Total 4\.00 ms/);
});

test('a search gives the share of stacks that match, and dims the rest', async () => {
    const page = await open('export', 'shop.log', '#clock=cpu');
    await page.fill('#search', 'WALK');
    await assertText(page, '#matched', /^11\.1% matched \(200 ms\)$/);
    assert.equal((await tableRows(page)).length, 1);
    assert.equal(await colorOfBox(page, 3, 0.8), 'red');
    assert.equal(await colorOfBox(page, 3, 0.1), 'grey');

    await page.fill('#search', '/^(handle|parse)$/');
    await assertText(page, '#matched', /^55\.6% matched/);
    await page.fill('#search', '/(/');
    await assertText(page, '#matched', /^Not a regular expression$/);
    await page.fill('#search', '/^WALK$/');
    await assertText(page, '#matched', /^No match$/);
    for (const query of ['/^WALK$/i', 'walk ', ' /walk/g ']) {
        await page.fill('#search', query);
        await assertText(page, '#matched', /^11\.1% matched/);
    }
});

test('matches are visited in turn, the heaviest first', async () => {
    const page = await open('export', 'mill.log', '#search=update');
    const expected =
        [['Enter', 1, 600], ['Enter', 2, 400], ['Enter', 1, 600], ['Shift+Enter', 2, 400]];
    await page.focus('#search');
    for (const [key, number, ms] of expected) {
        await press(page, key);
        await assertText(page, '#match-number', new RegExp(`^${number} of 2$`));
        await assertText(page, '#status', new RegExp(`^update\\s+Total ${ms} ms`));
    }
    await clickText(page, 'Call tree');
    await page.click('#previous');
    await assertText(page, '#tree [aria-selected=true]', /^400 ms/);
    assert.deepEqual(await page.locator('#tree mark').allTextContents(), ['update', 'update']);
});

test('a long name is shortened, found as prof report prints it, and copied whole', async () => {
    const printed = /mill::\S+/.exec(runProf('report', 'mill.log'))[0];
    assert.equal(printed, 'mill::Sieve<...>::sift(int)');
    const page = await open('export', 'mill.log', '#clock=cpu');
    for (const query of ['char_traits<char>', printed]) {
        await page.fill('#search', query);
        assert.deepEqual(await tableRows(page), [`100 ms 9.1% 100 ms 9.1% ${printed} app`]);
    }
    await press(page, 'Enter');
    await clickText(page, 'Copy name');
    assert.equal(
        await page.evaluate(() => navigator.clipboard.readText()),
        'mill::Sieve<std::basic_string<char, std::char_traits<char> >, int>::sift(int)');
});

test('script and JIT frames have colours and a filter of their own', async () => {
    const page = await open('export', 'shop.log', '#clock=cpu');
    assert.equal(await colorOfBox(page, 2, 0.6), 'red');
    assert.equal(await colorOfBox(page, 3, 0.6), 'blue');
    assert.equal(await colorOfBox(page, 5, 0.6), 'green');

    await page.getByText('Script frames only').click();
    assert.match(await pointAtBox(page, 1, 0.1), /^\[native\] Total 1\.20 s/);
    assert.match(await pointAtBox(page, 1, 0.8), /^update Total 400 ms .* app\.lua:3 Code script/);
    assert.match(await pointAtBox(page, 2, 0.8), /^trace Total 400 ms/);
});

test('empty and deep profiles open in every view', async () => {
    const empty = await open('export', 'empty.log');
    await press(empty, '2', 'ArrowDown', '3', 'ArrowDown', '4', 'l', 'ArrowDown', 'Enter');
    assert.ok(await empty.isVisible('#empty'));

    const deep = await open('export', 'deep.log');
    assert.deepEqual(await tableRows(deep), ['4.00 ms 100.0% 4.00 ms 100.0% walk libz.so.1']);
    await press(deep, '2', '3', '4');
    assert.deepEqual(await tableRows(deep, '#callers'), ['+ 4.00 ms 100.0% walk libz.so.1']);
});

test('a comparison colours only what is beyond the error, and shows it in callers too', async () => {
    const page = await open('diff', 'before.log', 'after.log');
    await assertText(page, '#summary', /−1\.16 s ± 340 ms \(−17%\), faster/);
    const rows = (await tableRows(page)).map(row => row.replaceAll(/ ± \d\S* m?s/g, ' ±'));
    assert.deepEqual(rows, [
        '−2.40 s −67% ± −2.40 s −67% ± parse shop',
        '+1.20 s +100% ± +1.20 s +100% ± render shop',
        '−1.16 s −17% ± main shop',
        '+40.0 ms +2.0% ± +40.0 ms +2.0% ± query shop',
    ]);
    assert.equal(await colorOfBox(page, 2, 0.2), 'red');
    assert.equal(await colorOfBox(page, 2, 0.6), 'grey');
    assert.equal(await colorOfBox(page, 2, 0.9), 'blue');
    assert.match(
        await pointAtBox(page, 1, 0.5),
        /^main Total 6\.80 s → 5\.64 s: −1\.16 s ± \S+ m?s \(−17%\), faster Module shop$/);

    assert.match(await pointAtBox(page, 0, 0.5), /^all Total .* ± 340 ms/);

    await clickText(page, 'Before');
    assert.match(await pointAtBox(page, 2, 0.2), /^parse Total 3\.60 s → 1\.20 s.* faster/);
    await clickText(page, 'render');
    assert.match((await tableRows(page, '#callers'))[0], /^\+1\.20 s \+100% ± .* main shop$/);
});
