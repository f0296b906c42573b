//! Process-wide settings of the libraries inside libtorch.

use std::ffi::{CStr, c_char, c_int};

/// Variables that are read before `main`. A value that the user has set is kept.
const ENVIRONMENT: [&CStr; 3] = [
    // By default an idle OpenMP thread spins for milliseconds. If another process wants the core, each
    // parallel operator then waits out a time slice, and a step becomes tens of times slower.
    c"GOMP_SPINCOUNT=1000",
    // Huge pages for large blocks, which a step passes over several times.
    c"GLIBC_TUNABLES=glibc.malloc.hugetlb=1",
    // cuBLAS's condition for repeatable results.
    c"CUBLAS_WORKSPACE_CONFIG=:4096:8",
];

type Initializer = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char);

#[used]
#[unsafe(link_section = ".preinit_array")]
static BEFORE_LIBRARIES: Initializer = restart_with_environment;

/// Runs before any library's initializer. `setenv` would not last, since libc resets the environment
/// afterwards, so the process replaces itself. That is cheap here, before libtorch has started.
unsafe extern "C" fn restart_with_environment(_: c_int, arguments: *const *const c_char, given: *const *const c_char) {
    // SAFETY: the loader passes null-terminated arrays of C strings, and `environment` is made one too.
    unsafe {
        let mut environment: Vec<_> = (0..).map(|i| *given.add(i)).take_while(|entry| !entry.is_null()).collect();
        let name = |entry: &CStr| entry.to_bytes().split(|&byte| byte == b'=').next().map(<[u8]>::to_vec);
        let is_set = |wanted| environment.iter().any(|&entry| name(CStr::from_ptr(entry)) == name(wanted));
        let missing: Vec<_> = ENVIRONMENT.into_iter().filter(|wanted| !is_set(wanted)).map(CStr::as_ptr).collect();
        if !missing.is_empty() {
            environment.extend(missing);
            environment.push(std::ptr::null());
            libc::execve(libc::getauxval(libc::AT_EXECFN) as *const c_char, arguments, environment.as_ptr());
        }
    }
}

/// MKL asks this before it uses its fast kernels, and on AMD processors runs at as little as half the speed
/// otherwise. The hook is not a supported one; a libtorch that ignores it is only slower.
#[unsafe(no_mangle)]
extern "C" fn mkl_serv_intel_cpu_true() -> c_int {
    1
}

/// Sets the number of threads for this thread's tensor operators, and prepares the allocator for a training loop.
pub fn use_threads(threads: usize) {
    // A thread's first question copies the count that any thread set last, so that must come before ours.
    tch::get_num_threads();
    tch::set_num_threads(threads as i32);
    // A step frees and takes the same temporaries each time. Keeping them avoids a fault on every page.
    // SAFETY: mallopt takes no pointers and is thread-safe.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 256 << 20);
    }
}
