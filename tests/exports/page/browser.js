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
const VIEWPORT = {
    width: 1280,
    height: 720
};

export const [prof, writeLogs] = process.argv.slice(2);

function skip(reason) {
    console.log(`SKIPPED: ${reason}`);
    process.exit(EXIT_SKIPPED);
}

const executablePath = process.env.PATH.split(delimiter)
                           .map(directory => join(directory, 'chromium'))
                           .find(path => existsSync(path)) ??
    skip('chromium is not on PATH');
const {chromium} = await import('playwright-core').catch(() => skip('run tests/tools/install'));

export const scratch = mkdtempSync(join(tmpdir(), 'prof-page-'));
execFileSync(writeLogs, {cwd: scratch});
const browser = await chromium.launch({executablePath, args: ['--disable-gpu', '--disable-quic']});
const context = await browser.newContext({viewport: VIEWPORT});
await context.grantPermissions(['clipboard-read']);
context.setDefaultTimeout(60_000);

/** Whatever a page must never do: throw, complain, open a dialog or use the network. */
const faults = [];
let tab = null;
let loads = 0;

afterEach(async () => {
    await tab?.setViewportSize(VIEWPORT);
    await tab?.emulateMedia({colorScheme: 'light'});
    assert.deepEqual(faults.splice(0), []);
});

after(async () => {
    await browser.close();
    rmSync(scratch, {recursive: true});
});

/** Returns what `prof ARGUMENTS` prints. */
export function runProf(...profArguments) {
    const env = {...process.env, BROWSER: 'true', TMPDIR: scratch};
    return execFileSync(prof, profArguments, {cwd: scratch, env, stdio: 'pipe', encoding: 'utf8'});
}

async function newTab() {
    const page = await context.newPage();
    page.on('pageerror', error => faults.push(error.stack));
    page.on('console', message => message.type() === 'error' && faults.push(message.text()));
    page.on(
        'request',
        request => request.url().endsWith(`?load=${loads}`) || faults.push(request.url()));
    page.on('dialog', dialog => faults.push(dialog.message()) && dialog.dismiss());
    return page;
}



/** In the one tab, as starting another costs more than most tests. */
export async function openAddress(address) {
    tab ??= await newTab();
    const url = new URL(address);
    url.searchParams.set('load', ++loads);  // or a change after the # would load nothing
    await tab.mouse.move(0, 0);
    await tab.goto(url.href);
    return tab;
}

const written = new Map();

/** Opens what `prof ARGUMENTS` writes. A last argument that starts with # goes into the address. */
export function open(...words) {
    const state = words.at(-1).startsWith('#') ? words.pop() : '';
    if (!written.has(`${words}`)) {
        const path = join(scratch, `page${written.size}.html`);
        runProf(...words, '-o', path);
        written.set(`${words}`, pathToFileURL(path).href);
    }
    return openAddress(written.get(`${words}`) + state);
}

export async function assertText(page, selector, expected) {
    assert.match(await page.locator(selector).innerText(), expected);
}

/** The rows of a table, each as its words joined by spaces. A tree's are indented, after + or -. */
export function tableRows(page, selector = '#functions') {
    return page.locator(`${selector} tr:has(td)`).evaluateAll(rows => rows.map(row => {
        const cells = [...row.cells].map(cell => cell.querySelector('div') ?? cell);
        const parts = cells.flatMap(cell => [...cell.childNodes].map(part => part.textContent));
        const sign = {true: '- ', false: '+ '}[row.ariaExpanded] ?? '';
        return ' '.repeat((row.ariaLevel ?? 1) - 1) + sign + parts.filter(Boolean).join(' ');
    }));
}

export function chips(page) {
    return page.locator('.chip').allTextContents();
}

export function clickText(page, text) {
    return page.getByText(text, {exact: true}).locator('visible=true').first().click();
}

export async function press(page, ...keys) {
    for (const key of keys) {
        await page.keyboard.press(key);
    }
}

/** The point in the flame graph or chart at a depth and at a share of its width. */
async function flamePoint(page, depth, share) {
    const bounds = await page.locator('main .surface canvas:visible').boundingBox();
    return [bounds.x + share * bounds.width, bounds.y + (depth + 0.5) * BOX_HEIGHT];
}

export async function clickBox(page, depth, share, button = 'left') {
    await page.mouse.click(...await flamePoint(page, depth, share), {button});
}

/** On one line; "" if there is none. */
export async function tooltipText(page) {
    const tooltip = page.locator('#tooltip');
    return await tooltip.isVisible() ? (await tooltip.innerText()).replaceAll('\n', ' ') : '';
}

export async function pointAtBox(page, depth, share) {
    await page.mouse.move(...await flamePoint(page, depth, share));
    return tooltipText(page);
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

/** The point on a track at a share of the timeline's length, or on its name. */
async function trackPoint(page, index, share) {
    const tracks = await page.locator('#timeline canvas').boundingBox();
    const axis = await page.locator('#axis').boundingBox();
    const x = share === 'name' ? tracks.x + 10 : axis.x + share * axis.width;
    return [x, tracks.y + (index + 0.5) * TRACK_HEIGHT];
}

export async function pointAtTrack(page, index, share = 'name') {
    await page.mouse.move(...await trackPoint(page, index, share));
    return tooltipText(page);
}

export async function colorOfTrack(page, index, share) {
    const [x, y] = await trackPoint(page, index, share);
    return page.locator('#timeline canvas').evaluate((canvas, point) => {
        const {left, top} = canvas.getBoundingClientRect();
        return `${canvas.getContext('2d').getImageData(point.x - left, point.y - top, 1, 1).data}`;
    }, {x, y});
}

export async function dragTimeline(page, from, to) {
    await page.mouse.move(...await trackPoint(page, 0, from));
    await page.mouse.down();
    await page.mouse.move(...await trackPoint(page, 0, to), {steps: 3});
    await page.mouse.up();
}

/** Points at the strip of passes above a track, and returns what the tooltip said. */
export async function clickPass(page, index, share) {
    const [x, y] = await trackPoint(page, index, share);
    await page.mouse.move(x, y - TRACK_HEIGHT / 3);
    const text = await tooltipText(page);
    await page.mouse.click(x, y - TRACK_HEIGHT / 3);
    return text;
}

export async function clickTrack(page, index) {
    await page.mouse.click(...await trackPoint(page, index, 'name'));
}

/** Turns the wheel with a key held, and waits until the address has followed. */
export async function turnWheel(page, key, distance) {
    const before = page.url();
    await page.keyboard.down(key);
    await page.mouse.wheel(0, distance);
    await page.keyboard.up(key);
    await page.waitForURL(url => url.href !== before);
}
