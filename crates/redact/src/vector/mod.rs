//! The hottest loops, written with the vector instructions of x86-64.
//!
//! Each loop has a portable twin beside its caller, and a test there that the two agree. Other
//! processors use only the twins.
//!
//! Security property: all of this crate's `unsafe` code is in the two modules below, and what they
//! export is safe to call. Their loops are reached only through a value of `Avx2` or `Avx512`,
//! which exists only if the processor has the instructions.

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub mod avx2;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub mod avx512;

/// Runs `work`, compiled for the widest vectors that the processor has.
///
/// Only code that is inlined into `work` is compiled for them.
#[inline(always)]
pub fn with_widest<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = avx512::Avx512::detect() {
        return avx512.run(work);
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = avx2::Avx2::detect() {
        return avx2.run(work);
    }
    work()
}
