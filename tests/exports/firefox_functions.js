// Loads a file with the Firefox Profiler's own CLI, and prints its functions as
// "THREAD: MODULE!NAME OWN_MS TOTAL_MS".

import {execFileSync} from 'node:child_process';
import {fileURLToPath} from 'node:url';

const program = fileURLToPath(new URL('../node_modules/.bin/profiler-cli', import.meta.url));
const env = {
    ...process.env,
    PROFILER_CLI_SESSION_DIR: `${process.cwd()}/sessions`
};

function cli(...words) {
    return execFileSync(process.execPath, [program, ...words], {env, encoding: 'utf8'});
}

const [path, threadCount] = process.argv.slice(2);
// The export needs no symbols; this makes sure that nobody else is asked for any.
cli('load', '--symbol-server', 'file:///dev/null', path);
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
