//! Says how the binary is linked.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Code that may be loaded anywhere has some 100,000 addresses that each process must mend as it starts, and
    // the pages that hold them then belong to that process alone. A launch starts this binary twice. The
    // libraries, the heap and the stack still lie at random addresses.
    let is = |name, value: &str| env::var(name).is_ok_and(|found| found == value);
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
