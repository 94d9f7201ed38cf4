// The call tree, and the view of one function.

import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {test} from 'node:test';

import * as browser from './browser.js';

const {
    assertText,
    chips,
    clickBox,
    clickText,
    dragTimeline,
    open,
    openAddress,
    pointAtBox,
    press,
    prof,
    scratch,
    tableRows,
    writeLogs
} = browser;

test('the call tree opens, closes and moves by pointer and keyboard', async () => {
    const page = await open('export', 'mill.log', '#clock=cpu&view=tree&drop=glob&drop=step');
    const rows = async () =>
        (await tableRows(page, '#tree')).map(row => row.replace(/[\d.]+% /g, ''));
    assert.deepEqual((await rows()).slice(0, 4), [
        '- 900 ms main libz.so.1',
        ' - 600 ms 200 ms update app',
        '  400 ms 400 ms crunch app',
        ' - 200 ms ping app',
    ]);
    await page.locator('#tree .twisty').nth(1).click();
    assert.deepEqual(
        (await rows()).slice(1, 3), [' + 600 ms 200 ms update app', ' - 200 ms ping app']);
    await press(page, 'ArrowDown', 'ArrowLeft', 'ArrowUp', 'ArrowRight', 'ArrowRight');
    await assertText(page, '#status', /^crunch/);
    assert.equal((await rows())[3], ' + 200 ms ping app');
    await page.locator('#tree').getByText('ping').dblclick();
    assert.ok(await page.isChecked('#show-function'));
    await assertText(page, '#status', /^ping/);
});

test('focus, hide and drop change every view, and each can be undone', async () => {
    const page = await open('export', 'mill.log');
    await clickBox(page, 2, 0.1, 'right');
    await page.locator('#menu').getByText('Focus').click();
    await assertText(page, '#summary', /^1\.00 s of wall time/);
    assert.match(await pointAtBox(page, 1, 0.9), /^update Total 1\.00 s \(100\.0%\) Own 200 ms/);

    await press(page, '2', 'ArrowDown', 'ArrowDown', 'h');
    assert.deepEqual(
        await tableRows(page, '#tree'),
        ['- 1.00 s 100.0% 600 ms 60.0% update app', ' 400 ms 40.0% 400 ms 40.0% lock app']);
    await press(page, 'ArrowDown', 'x');
    assert.deepEqual(await tableRows(page), ['600 ms 100.0% 600 ms 100.0% update app']);
    assert.deepEqual(await chips(page), ['focus update', 'hide crunch', 'drop lock']);

    await clickText(page, 'focus update');
    await assertText(page, '#summary', /^1\.70 s of wall time/);
    await press(page, 'Escape');
    await assertText(page, '#summary', /^2\.10 s of wall time/);
});

test('recursion collapses, direct or mutual, and the table stays true', async () => {
    const page = await open('export', 'mill.log', '#view=tree&focus=ping');
    const table = await tableRows(page);
    assert.equal((await tableRows(page, '#tree')).length, 4);
    await clickText(page, 'Collapse recursion');
    assert.deepEqual(
        await tableRows(page, '#tree'),
        ['- 200 ms 100.0% ping app', ' 200 ms 100.0% 200 ms 100.0% pong app']);
    assert.deepEqual(await tableRows(page), table);

    const deep = await open('export', 'deep.log', '#view=tree&collapse=1');
    assert.deepEqual(
        await tableRows(deep, '#tree'), ['4.00 ms 100.0% 4.00 ms 100.0% walk libz.so.1']);
});

test('a row of the table leads to its callers and callees, side by side', async () => {
    const page = await open('export', 'mill.log');
    await clickText(page, 'update');
    await assertText(page, '#status', /^update\s+Total 1\.00 s \(47\.6%\)\s+Own 200 ms/);
    assert.deepEqual(
        await tableRows(page, '#callers'),
        ['600 ms 60.0% main libz.so.1', '400 ms 40.0% work app']);
    assert.deepEqual(
        await tableRows(page, '#callees'), ['400 ms 40.0% crunch app', '400 ms 40.0% lock app']);
    const [left, right] =
        await Promise.all(['#callers', '#callees'].map(id => page.locator(id).boundingBox()));
    assert.ok(left.y === right.y && left.x + left.width <= right.x);

    await page.locator('#callers').getByText('main').click();
    await page.locator('#callees').getByText('ping').click();
    assert.deepEqual(
        await tableRows(page, '#callers'),
        ['200 ms 100.0% main libz.so.1', '+ 200 ms 100.0% pong app']);
    await page.locator('#callers .twisty').nth(1).click();
    assert.equal((await tableRows(page, '#callers'))[2], ' + 200 ms 100.0% ping app');

    await clickText(page, 'In the graph');
    assert.ok(await page.isVisible('#flame'));
    await assertText(page, '#status', /^ping\s+Total 200 ms/);
});

test('source lines have their times, follow the filters, and stay text', async () => {
    const page = await open('export', 'mill.log', '#view=function&func=step');
    assert.deepEqual((await tableRows(page, '#source')).slice(0, 5), [
        '10 function step(n)',
        '11         local tag = \'</script><img src=x onerror=alert(1)>\\x1b\\xff\'',
        '100 ms 100.0% 100 ms 100.0% 12   spin(n)',
        '13   if n > 0 then',
        '40.0 ms 40.0% 14     step(n - 1)',
    ]);
    await assertText(page, '#source .note', /^step\.lua was changed after the recording/);
    assert.equal(await page.locator('img').count(), 0);

    await dragTimeline(page, 0.5, 0.95);
    assert.match((await tableRows(page, '#source'))[2], /^48\.0 ms 100\.0% 48\.0 ms 100\.0% 12/);
    assert.match((await tableRows(page, '#source'))[4], /^14 /);

    await dragTimeline(page, 0.1, 0.2);
    await assertText(page, '#callees', /nothing that passes/);

    const bare = await open('export', '--no-source', 'mill.log', '#view=function&func=step');
    assert.deepEqual(
        await tableRows(bare, '#source'), ['100 ms 100.0% 100 ms 100.0% 12', '40.0 ms 40.0% 14']);
});

test(
    'one command leads from a real program to its source',
    {skip: !process.argv.includes('--libdw') && 'SKIPPED: built without libdw'}, async () => {
        const script = '"$0" record --view -o real.log -- "$1" 2>&1';
        const env = {...process.env, BROWSER: 'true', TMPDIR: scratch};
        const printed = execFileSync(
            'sh', ['-c', script, prof, writeLogs], {cwd: scratch, env, encoding: 'utf8'});
        const page = await openAddress(/^file:.*/m.exec(printed)[0]);
        await page.fill('#search', '/^main$/');
        await page.click('#functions tr');
        assert.match((await tableRows(page, '#callees')).join('\n'), /write_large_log/);
        assert.match(
            (await tableRows(page, '#source')).join('\n'),
            /^[\d.]+ m?s [\d.]+% \d+ +write_large_log\("large\.log"\);$/m);
    });
