//! Answers GET /N with a digest of N sorted numbers, on a new thread for each connection, until N
//! is 0. The argument is the port.
use std::collections::hash_map::DefaultHasher;
use std::hash::{Hash, Hasher};
use std::io::{BufRead, BufReader, Result, Write};
use std::net::{TcpListener, TcpStream};
use std::{env, process, thread};

#[inline(never)]
fn digest_of_squares(count: u64) -> u64 {
    let mut words: Vec<String> = (0..2 * count).map(|i| (i * i % 99991).to_string()).collect();
    words.sort();
    let mut hasher = DefaultHasher::new();
    words.hash(&mut hasher);
    hasher.finish()
}

fn answer(mut stream: TcpStream) -> Result<()> {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let path = request.first().and_then(|line| line.split([' ', '/']).nth(2));
    if let Some(count) = path.and_then(|text| text.parse().ok()) {
        let body = format!("{:016x}", digest_of_squares(count));
        let response = format!("HTTP/1.0 200 OK\r\nContent-Length: 16\r\n\r\n{body}");
        stream.write_all(response.as_bytes())?;
        if count == 0 {
            process::exit(0);
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let port = env::args().nth(1).unwrap_or_default();
    for stream in TcpListener::bind(format!("127.0.0.1:{port}"))?.incoming() {
        let stream = stream?;
        thread::spawn(move || answer(stream));
    }
    Ok(())
}
