//! Demangles each line with the standard library's own crate, as a backtrace does.
#![feature(rustc_private)]
extern crate rustc_demangle;

fn main() {
    for symbol in std::io::stdin().lines() {
        println!("{:#}", rustc_demangle::demangle(&symbol.unwrap()));
    }
}
