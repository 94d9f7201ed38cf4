// Opens the pages that prof writes in headless Chromium, and works them as a user would.

import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {existsSync, mkdtempSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {delimiter, join} from 'node:path';
import {after, afterEach} from 'node:test';
import {pathToFileURL} from 'node:url';

const EXIT_SKIPPED = 77;
const BOX_HEIGHT = 21;
const TRACK_HEIGHT = 22;
const TRACK_NAME_WIDTH = 170;

const [prof, writeLogs] = process.argv.slice(2);

function skip(reason) {
    console.log(`SKIPPED: ${reason}`);
    process.exit(EXIT_SKIPPED);
}

const executablePath = process.env.PATH.split(delimiter)
                           .map(directory => join(directory, 'chromium'))
                           .find(path => existsSync(path)) ??
    skip('chromium is not on PATH');
const {chromium} = await import('playwright-core').catch(() => skip('run tests/tools/install'));

const scratch = mkdtempSync(join(tmpdir(), 'prof-page-'));
execFileSync(writeLogs, {cwd: scratch});
const browser = await chromium.launch({executablePath, args: ['--disable-gpu', '--disable-quic']});
const context = await browser.newContext({viewport: {width: 1280, height: 720}, offline: true});
context.setDefaultTimeout(60_000);

/** Whatever a page must never do: throw, complain, open a dialog or use the network. */
const faults = [];

afterEach(async () => {
    await Promise.all(context.pages().map(page => page.close()));
    assert.deepEqual(faults.splice(0), []);
});

after(async () => {
    await browser.close();
    rmSync(scratch, {recursive: true});
});

/** Opens what `prof ARGUMENTS` writes. */
export async function open(...profArguments) {
    execFileSync(prof, [...profArguments, '-o', 'page.html'], {cwd: scratch, stdio: 'pipe'});
    const url = pathToFileURL(join(scratch, 'page.html')).href;
    const page = await context.newPage();
    page.on('pageerror', error => faults.push(error.stack));
    page.on('console', message => message.type() === 'error' && faults.push(message.text()));
    page.on('request', request => request.url() === url || faults.push(request.url()));
    page.on('dialog', dialog => faults.push(dialog.message()) && dialog.dismiss());
    await page.goto(url);
    return page;
}

export async function assertText(page, selector, expected) {
    assert.match(await page.locator(selector).innerText(), expected);
}

/** The table's rows, each as its cells' words joined by spaces. */
export function tableRows(page) {
    return page.locator('#functions tr').evaluateAll(rows => rows.map(row => {
        const parts = [...row.cells].flatMap(cell => [...cell.childNodes]);
        return parts.map(part => part.textContent).join(' ').trim();
    }));
}

export async function press(page, ...keys) {
    for (const key of keys) {
        await page.keyboard.press(key);
    }
}

/** The point in the flame graph at a depth and at a share of its width. */
async function flamePoint(page, depth, share) {
    const bounds = await page.locator('#flame canvas').boundingBox();
    return [bounds.x + share * bounds.width, bounds.y + (depth + 0.5) * BOX_HEIGHT];
}

export async function clickBox(page, depth, share) {
    await page.mouse.click(...await flamePoint(page, depth, share));
}

/** The tooltip of a box, on one line. */
export async function pointAtBox(page, depth, share) {
    await page.mouse.move(...await flamePoint(page, depth, share));
    const tooltip = page.locator('#tooltip');
    return await tooltip.isVisible() ? (await tooltip.innerText()).replaceAll('\n', ' ') : '';
}

/** Names the colour that a box is painted in. */
export async function colorOfBox(page, depth, share) {
    const [red, green, blue] = await page.locator('#flame canvas').evaluate((canvas, at) => {
        return [...canvas.getContext('2d').getImageData(at.share * canvas.width, at.y, 1, 1).data];
    }, {share, y: depth * BOX_HEIGHT + 2});
    const strongest = Math.max(red, green, blue);
    if (strongest - Math.min(red, green, blue) < 16) {
        return 'grey';
    }
    return ['red', 'green', 'blue'][[red, green, blue].indexOf(strongest)];
}

/** Drags between two shares of the timeline's length. */
export async function dragTimeline(page, from, to) {
    const bounds = await page.locator('#timeline canvas').boundingBox();
    const xOf = share => bounds.x + TRACK_NAME_WIDTH + share * (bounds.width - TRACK_NAME_WIDTH);
    await page.mouse.move(xOf(from), bounds.y + TRACK_HEIGHT / 2);
    await page.mouse.down();
    await page.mouse.move(xOf(to), bounds.y + TRACK_HEIGHT / 2, {steps: 3});
    await page.mouse.up();
}

export async function clickTrack(page, index) {
    const position = {x: 10, y: (index + 0.5) * TRACK_HEIGHT};
    await page.locator('#timeline canvas').click({position});
}
