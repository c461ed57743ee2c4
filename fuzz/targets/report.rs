#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| gfxtriage_fuzz::report(input));
