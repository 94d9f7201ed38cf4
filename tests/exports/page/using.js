// The address, saving, the keyboard, the theme and narrow windows.

import assert from 'node:assert/strict';
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {copyFileSync, mkdirSync} from 'node:fs';
import {join} from 'node:path';
import {createInterface} from 'node:readline';
import {test} from 'node:test';

import * as browser from './browser.js';

const {
    assertText,
    chips,
    clickBox,
    clickText,
    clickTrack,
    dragTimeline,
    open,
    openAddress,
    pointAtBox,
    press,
    prof,
    scratch,
    tooltipText
} = browser;

/** All that the page shows, and all that its controls claim. */
function appearance(page) {
    return page.evaluate(async () => {
        document.activeElement.blur();
        await new Promise(resolve => requestAnimationFrame(() => requestAnimationFrame(resolve)));
        const shown = selector => [...document.querySelectorAll(selector)].filter(
            one => one.checkVisibility());
        return {
            text: document.body.innerText,
            theme: document.documentElement.dataset.theme,
            controls:
                shown('input, select').map(({id, value, checked}) => `${id} ${value} ${checked}`),
            pictures: shown('canvas').map(canvas => canvas.toDataURL().slice(-200)),
        };
    });
}

test('reloading, going back and sharing the address give the same view', async () => {
    const page = await open('export', 'shop.log');
    const steps = [
        () => clickText(page, 'CPU'),
        () => page.getByRole('button', {name: 'Total'}).click(),
        () => page.selectOption('#region', 'request'),
        () => dragTimeline(page, 0.1, 0.4),
        () => page.click('#zoom-in'),
        () => clickTrack(page, 0),
        () => clickBox(page, 3, 0.1),
        () => clickText(page, 'Hide'),
        () => page.locator('#search').pressSequentially('handle'),
        () => page.selectOption('#split', 'label:type'),
        () => clickText(page, 'Call tree'),
        () => page.locator('#tree .twisty').first().click(),
        () => clickText(page, 'Inverted'),

        () => page.click('#theme'),
        () => page.click('#functions tr'),
    ];
    const seen = [await appearance(page)];
    for (const step of steps) {
        await step();
        await page.mouse.move(0, 0);
        const now = await appearance(page);
        assert.notDeepEqual(now, seen.at(-1));
        seen.push(now);
    }
    const shared = page.url();
    for (let back = 1; back < seen.length; back++) {
        await page.goBack();
        if (back % 5 === 4) {
            await page.reload();
        }
        assert.deepEqual(await appearance(page), seen.at(-1 - back), `${back} steps back`);
    }
    assert.deepEqual(await appearance(await openAddress(shared)), seen.at(-1));
});

test('an address that makes no sense still opens', async () => {
    const page = await open(
        'export', 'shop.log',
        '#view=x&range=2_1&window=a&zoom=x*y&at=..&sort=x&split=constructor&func=%&moment=z');
    await assertText(page, '#summary', /^3\.80 s of wall time/);
    await page.goto(page.url().replace(/#.*/, '#focus=gone&region=gone'));
    await page.locator('#empty').waitFor();
    assert.deepEqual(await chips(page), ['focus gone']);
    assert.equal(await page.inputValue('#region'), 'gone');
});

test(
    'a served page says that recording has ended, and can be saved with its view',
    {skip: !process.argv.includes('--serve') && 'SKIPPED: built without libmicrohttpd'},
    async t => {
        mkdirSync(join(scratch, 'served'));
        copyFileSync(
            join(scratch, 'shop.log'),
            join(scratch, 'served/prof-20260131T120000.000Z-20260131T120002.001Z-100-000000.log'));
        const server = spawn(
            prof, ['serve', '--port', '0', 'served'],
            {cwd: scratch, stdio: ['ignore', 'ignore', 'pipe']});
        t.after(() => server.kill());
        const [line] = await once(createInterface(server.stderr), 'line');
        const page = await openAddress(/http:\S+/.exec(line)[0]);
        await assertText(
            page, '#warnings',
            /^nothing records into the directory now.*\nonly 2\.00 s of the 60 s/);
        await page.selectOption('#region', 'db');
        const expected = await appearance(page);
        const [download] = await Promise.all([page.waitForEvent('download'), page.click('#save')]);
        assert.equal(download.suggestedFilename(), 'shop.html');
        await download.saveAs(join(scratch, 'saved.html'));

        const saved = await openAddress(`file://${scratch}/saved.html`);
        assert.deepEqual(await appearance(saved), expected);
        await saved.selectOption('#region', '');
        await saved.reload();
        await assertText(saved, '#summary', /^3\.80 s of wall time/);
    });

test('everything works by keyboard', async () => {
    const page = await open('export', 'shop.log', '#clock=cpu');
    await press(page, 'f', 'ArrowDown', 'ArrowRight', 'ArrowDown', 'ArrowRight');
    await assertText(page, '#status', /^walk\s+Total 200 ms/);
    await press(page, 'Enter');
    assert.match(await pointAtBox(page, 3, 0.01), /^walk /);
    await press(page, 'Backspace');
    assert.match(await pointAtBox(page, 3, 0.02), /^update /);

    await press(page, 'Escape', 'w', 'l', 'Enter', 'Shift+ArrowRight', 'Shift+ArrowRight');
    assert.deepEqual(await chips(page), ['0 to 80 ms', 'thread main (100)']);
    await assertText(page, '#summary', /^76\.0 ms of wall time · 19 samples/);
    await press(page, 'ArrowRight');
    assert.match(await tooltipText(page), /^main \(100\) At 120 ms State running In parse$/);
    await press(page, 'Escape', 'Escape', '/', 'w', 'a');
    await assertText(page, '#matched', /\(200 ms\)$/);

    await press(page, 'Escape', '?');
    assert.ok(await page.isVisible('#keys'));
});

test('the theme follows the system, and can be switched', async () => {
    const page = await open('export', 'shop.log', '#clock=cpu');
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    assert.equal(await background(), 'rgb(255, 255, 255)');
    await page.emulateMedia({colorScheme: 'dark'});
    await page.waitForSelector('[data-theme=dark]');
    assert.equal(await background(), 'rgb(21, 23, 27)');
    await press(page, 't');
    assert.equal(await background(), 'rgb(255, 255, 255)');
});

test('no figure is cut in any view, in a wide or a narrow window', async () => {
    const pages = [
        ['export', 'mill.log', '#search=sift'], ['diff', 'before.log', 'after.log', '#search=parse']
    ];
    for (const words of pages) {
        const shown = await open(...words);
        for (const width of [1280, 420]) {
            await shown.setViewportSize({width, height: 720});
            for (const view of ['1', '2', '3', '4']) {
                await press(shown, view, 'n');
                await assertText(shown, '#status', /\d m?s/);
                await appearance(shown);
                const cut = await shown.evaluate(() => {
                    const figures =
                        'html, #summary, #matched, #status, #status > span, #table-panel, .outline';
                    return [...document.querySelectorAll(figures)]
                        .filter(
                            one => one.scrollWidth > one.clientWidth + 1 ||
                                one.getBoundingClientRect().right > innerWidth)
                        .map(one => one.id || one.tagName);
                });
                assert.deepEqual(cut, [], `view ${view} at ${width} px`);
            }
        }
    }
});
