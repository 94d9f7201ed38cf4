// The timeline and the flame chart.

import assert from 'node:assert/strict';
import {once} from 'node:events';
import {copyFileSync, mkdirSync} from 'node:fs';
import {createServer} from 'node:http';
import {join} from 'node:path';
import {test} from 'node:test';

import * as browser from './browser.js';

const {
    assertText,
    chips,
    clickBox,
    clickPass,
    clickText,
    clickTrack,
    colorOfTrack,
    dragTimeline,
    open,
    openAddress,
    pointAtBox,
    pointAtTrack,
    press,
    runProf,
    scratch,
    tableRows,
    turnWheel
} = browser;

test('the timeline selects a time range and a thread, and clips waits', async () => {
    const page = await open('export', 'shop.log');
    await dragTimeline(page, 1.25 / 2, 1.5 / 2);
    await clickTrack(page, 0);
    assert.deepEqual(await chips(page), ['1.25 s to 1.50 s', 'thread main (100)']);
    assert.match(await pointAtBox(page, 2, 0.5), /^poll Total 250 ms .* Waiting 250 ms/);

    await page.locator('.chip').first().click();
    await assertText(page, '#summary', /^2\.00 s of wall time/);
});

test('a click on a pass shows what happened in it', async () => {
    const page = await open('export', 'passes.log');
    assert.match(
        await clickPass(page, 0, 0.42 / 0.5),
        /^request Length 40(\.0)? ms Thread main \(100\) route \/search$/);
    await assertText(page, '#summary', /^40(\.0)? ms of wall time · 10 samples/);
    assert.match((await tableRows(page))[0], /^36(\.0)? ms .* query app$/);
});

test('a time on the timeline is the same moment for --from', async () => {
    // A segment's name sets the start of a directory, here a second before its recording began.
    mkdirSync(join(scratch, 'segments'));
    copyFileSync(
        join(scratch, 'mill.log'),
        join(scratch, 'segments/prof-20260131T115959.000Z-20260131T120002.000Z-100-000000.log'));
    for (const input of [['mill.log'], ['--from', '0.8s', 'mill.log'], ['segments']]) {
        const page = await open('export', ...input, '#clock=cpu');
        await dragTimeline(page, 0.31, 0.62);
        const [from, to] = (await chips(page))[0].split(' to ');
        const report =
            JSON.parse(runProf('report', '--json', '--from', from, '--to', to, input.at(-1)));
        const row = (await tableRows(page)).find(text => text.endsWith(' update app'));
        const update = report.functions.find(({name}) => name === 'update');
        assert.equal(parseFloat(row) * 1e6, update.self_ns);
        await assertText(page, '#summary', new RegExp(` ${report.samples} samples`));
    }
});

test('the timeline shows the kinds of wait, and who held a mutex', async () => {
    const page = await open('export', 'mill.log');
    assert.deepEqual(
        await page.locator('#states span').allTextContents(),
        ['running', 'sleeping', 'waiting for a CPU', 'on a mutex', 'on the disk']);
    const worker = 1;
    assert.match(
        await pointAtTrack(page, worker, 0.2),
        /^worker \(101\) At 70\d ms State on a mutex In lock Mutex 0x5000 Holder main \(100\) Holder was in crunch$/);
    assert.match(await pointAtTrack(page, worker, 0.45), /State waiting for a CPU In work$/);
    assert.match(
        await pointAtTrack(page, worker),
        /Sleeping 450 ms On a mutex 400 ms Waiting for a CPU 100 ms On the disk 50.0 ms$/);
    const colors = [await colorOfTrack(page, 0, 0.2)];
    for (const share of [0.2, 0.45, 0.8]) {
        colors.push(await colorOfTrack(page, worker, share));
    }
    assert.equal(new Set(colors).size, 4);
});

test('near-empty tracks are folded into one', async () => {
    const page = await open('export', 'mill.log');
    assert.match(await pointAtTrack(page, 2), /^25 small ones Running 100 ms$/);
    assert.equal(await pointAtTrack(page, 3), '');
    await clickText(page, '+25 small');
    assert.match(await pointAtTrack(page, 3), /^sh \(20\d\) /);
});

test('the timeline zooms and pans without filtering', async () => {
    const page = await open('export', 'shop.log');
    const timeAt = async share =>
        parseFloat(/At (\S+)/.exec(await pointAtTrack(page, 0, share))[1]);
    await dragTimeline(page, 0.6, 0.8);
    await page.click('#zoom-in');
    await page.locator('.chip').click();
    assert.equal((await timeAt(0.25)).toFixed(2), '1.30');
    await turnWheel(page, 'Control', -200);
    assert.equal((await timeAt(0.251)).toFixed(2), '1.30');
    assert.equal((await timeAt(0.75)).toFixed(2), '1.40');
    await turnWheel(page, 'Shift', 500);
    assert.equal((await timeAt(0.25)).toFixed(2), '1.40');
    await assertText(page, '#summary', /^3\.80 s/);
    await press(page, 'l', '-', '-');
    assert.ok(await page.isDisabled('#zoom-out'));
});

test('the chart has a thread\'s stacks in order of time, and zooms to one', async () => {
    const page = await open('export', 'mill.log', '#view=chart');
    assert.match(await pointAtBox(page, 1, 0.5), /^main Time 1\.00 s From 500 ms To 1\.50 s/);
    assert.match(await pointAtBox(page, 2, 0.5), /^update Time 600 ms From 500 ms To 1\.100 s/);
    assert.match(await pointAtBox(page, 3, 0.1), /^crunch Time 400 ms/);
    assert.equal(await pointAtBox(page, 3, 0.5), '');
    assert.match(await pointAtBox(page, 2, 0.85), /^mill::/);

    await clickBox(page, 2, 0.7);
    await assertText(page, '#summary', /^400 ms of wall time · 50 samples/);
    assert.match(await pointAtBox(page, 5, 0.01), /^pong Time 200 ms/);
    await turnWheel(page, 'Shift', -1000);
    assert.match(await pointAtBox(page, 2, 0.5), /^update /);

    await press(page, 'Escape');
    await clickTrack(page, 1);
    assert.match(await pointAtBox(page, 0, 0.2), /^on a mutex Time 400 ms .* Holder main \(100\)/);
    await press(page, 'f', 'ArrowDown', 'ArrowRight', 'ArrowRight', 'ArrowDown', 'ArrowDown');
    await assertText(page, '#status', /^sleep\s+Time 500 ms/);
});

test('the chart goes from match to match in order of time', async () => {
    const page = await open('export', 'mill.log', '#view=chart&search=/^(sift|step|crunch)/');
    for (const expected of [/^crunch/, /^step\s+Time 100 ms/, /^step\s+Time 40\.0 ms/, /^crunch/]) {
        await press(page, 'n');
        await assertText(page, '#status', expected);
    }
});

test('a long log is cut into slices, whose sums stay exact', async () => {
    const page = await open('export', 'long.log');
    await assertText(page, '#summary', /^2200 s of wall time · 300,000 samples/);
    await dragTimeline(page, 0, 0.1);
    const [from, to] = (await chips(page))[0].split(' to ');
    const report =
        JSON.parse(runProf('report', '--json', '--wall', '--from', from, '--to', to, 'long.log'));
    await assertText(
        page, '#summary',
        new RegExp(`^${Math.round(report.total_ns / 1e9)} s of wall time · ${
            report.samples.toLocaleString('en')} `));
    await press(page, '3');
    assert.match(await pointAtBox(page, 1, 0.5), /^main Time 1200 s/);
    assert.ok((await page.content()).length < 6e6);
});

test('the first picture does not wait for the end of the page, but a selection does', async t => {
    const page = await open('export', 'shop.log');
    const whole = await page.locator('#summary').innerText();
    await dragTimeline(page, 0, 0.5);
    const [state, selected] =
        [new URL(page.url()).hash, await page.locator('#summary').innerText()];
    const text = runProf('export', '--format', 'html', '-o', '-', 'shop.log');
    const cut = text.lastIndexOf('</script>') - 10;
    const server = createServer().listen(0, '127.0.0.1');
    t.after(() => server.close().closeAllConnections());
    await once(server, 'listening');
    for (const [hash, early, late] of [['', whole, whole], [state, '', selected]]) {
        const opening = openAddress(`http://127.0.0.1:${server.address().port}/${hash}`);
        const [request, response] = await once(server, 'request');
        response.setHeader('Content-Type', 'text/html').write(text.slice(0, cut));
        await page.waitForURL(url => url.href.includes(request.url), {waitUntil: 'commit'});
        await page.locator(hash ? '#pieces' : 'body[inert]').waitFor({state: 'attached'});
        assert.equal(await page.locator('#summary').innerText(), early);
        response.end(text.slice(cut));
        await opening;
        assert.equal(await page.locator('body:not([inert]) #summary').innerText(), late);
    }
});

test('the timeline shows only the time of a module that is kept', async () => {
    const page = await open('export', 'shop.log', '#clock=cpu&only=module%09libz.so.1');
    assert.match(await pointAtTrack(page, 0), /^worker \(101\) .* Running 100 ms/);
    assert.match(await pointAtTrack(page, 0, 0.825), / In inflate$/);
    assert.doesNotMatch(await pointAtTrack(page, 0, 0.6), / In /);
});
