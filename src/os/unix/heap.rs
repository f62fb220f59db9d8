//! Settings of the C library's allocator.

#![allow(unsafe_code)]

/// Makes all threads allocate from one heap. glibc would give each thread its own, and keep in each
/// the memory that one large document once needed there.
pub(crate) fn share_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call takes two integers, and only sets a limit inside the allocator.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}
