// Spends its time in a generic function.
#[inline(never)]
fn hot<T: Into<u64> + Copy>(steps: T) -> u64 {
    (0..steps.into()).fold(1, |sum: u64, i| sum.wrapping_mul(31).wrapping_add(i) % 1_000_003)
}

fn main() {
    println!("{}", hot(40_000_000 + std::env::args().count() as u32));
}
