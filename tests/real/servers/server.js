// Answers GET /N with N sorted numbers, compressed on other threads, until SIGTERM. The argument
// is the port.
const http = require('http');
const zlib = require('zlib');

/** @param {number} count */
function sortedSquares(count) {
    return Array.from({length: count}, (_, i) => String(i * i % 99991)).sort().join(' ');
}

const server = http.createServer((request, response) => {
    zlib.gzip(sortedSquares(Number(request.url?.slice(1)) >> 1), (error, body) => {
        response.writeHead(error ? 500 : 200, {'Content-Encoding': 'gzip'}).end(body);
    });
});
server.listen(Number(process.argv[2]), '127.0.0.1');
process.on('SIGTERM', () => server.close());
