//! Has symbols with most of what Rust's two mangling schemes can hold.
#![allow(warnings)]
use std::hint::black_box;

fn constants<const N: usize, const B: bool, const I: i32, const W: u128, const L: i128>() {}
fn character<const C: char>() {}
fn of_type<T: ?Sized>() {}
fn größe() {}
fn 速い<T>() {}

struct Größe<T>(T);

impl<T> Drop for Größe<T> {
    fn drop(&mut self) {}
}

fn main() {
    constants::<1, true, -5, { u128::MAX }, { i128::MIN }>();
    character::<'é'>();
    character::<' '>();
    character::<'\''>();
    character::<'\n'>();
    größe();
    速い::<u8>();
    drop(Größe(1u8));
    of_type::<([&str; 3], (u8,), (), *const u8, &mut [u8])>();
    of_type::<(unsafe extern "C" fn(u8, ...), extern "C-unwind" fn() -> !)>();
    of_type::<dyn for<'a> Fn(&'a u8) -> &'a u8 + Send>();
    of_type::<dyn Iterator<Item = u8>>();
    let boxed: Box<dyn FnOnce()> = Box::new(|| {});
    black_box(boxed)();
    black_box(async {});
}
