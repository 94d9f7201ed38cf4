// Loads a file with the Firefox Profiler's own CLI, and prints its functions as
// "THREAD: MODULE!NAME OWN_MS TOTAL_MS".

import {execFileSync} from 'node:child_process';
import {setTimeout} from 'node:timers/promises';
import {fileURLToPath} from 'node:url';

const program = fileURLToPath(new URL('../node_modules/.bin/profiler-cli', import.meta.url));
const env = {
    ...process.env,
    PROFILER_CLI_SESSION_DIR: `${process.cwd()}/sessions`
};

function cli(...words) {
    const command = [program, ...words, '--session', String(process.pid)];
    return execFileSync(process.execPath, command, {env, encoding: 'utf8', stdio: 'pipe'});
}

/** The CLI waits only half a second for its daemon, which goes on starting all the same. */
async function load(path) {
    try {
        // The export needs no symbols; this makes sure that nobody else is asked for any.
        return cli('load', '--symbol-server', 'file:///dev/null', path);
    } catch (error) {
        if (!error.message.includes('did not become ready')) {
            throw error;
        }
    }
    for (let triesLeft = 50;; triesLeft--) {
        try {
            return cli('profile', 'info');
        } catch (error) {
            if (triesLeft === 0) {
                throw error;
            }
        }
        await setTimeout(200);
    }
}

const [path, threadCount] = process.argv.slice(2);
await load(path);
try {
    for (let thread = 0; thread < Number(threadCount); thread++) {
        const result = JSON.parse(cli('thread', 'functions', '--json', '--thread', `t-${thread}`));
        for (const {nameWithLibrary: name, selfSamples, totalSamples} of result.functions) {
            console.log(`${result.friendlyThreadName}: ${name} ${selfSamples} ${totalSamples}`);
        }
    }
} finally {
    cli('stop');
}
