// Opens a page in a new headless Chromium, and prints how long its flame graph took to appear.
// Usage: node first_paint.js PAGE

import {execSync} from 'node:child_process';
import {pathToFileURL} from 'node:url';
import {chromium} from 'playwright-core';

const executablePath = execSync('command -v chromium', {encoding: 'utf8'}).trim();
const browser = await chromium.launch({executablePath, args: ['--disable-gpu', '--disable-quic']});
const page = await browser.newPage({viewport: {width: 1280, height: 720}});
const devTools = await page.context().newCDPSession(page);
await devTools.send('Performance.enable', {timeDomain: 'threadTicks'});

// A frame has been shown once the next one begins.
await page.addInitScript(() => {
    const nextFrame = () => new Promise(requestAnimationFrame);
    window.painted = (async () => {
        while (!document.querySelector('#functions td')) {
            await nextFrame();
        }
        await nextFrame();
        return performance.now();
    })();
});
await page.goto(pathToFileURL(process.argv[2]).href, {timeout: 0});
const paintedMs = await page.evaluate(() => window.painted);
const loadedMs = await page.evaluate(() => performance.getEntriesByType('navigation')[0].duration);
const {metrics} = await devTools.send('Performance.getMetrics');
await browser.close();
console.log('first_paint', paintedMs / 1000);
console.log('loaded', loadedMs / 1000);
console.log('thread_cpu', metrics.find(({name}) => name === 'TaskDuration').value);
