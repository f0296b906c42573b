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

pub type Initializer = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char);

/// Makes a program start with the environment that libtorch runs best in. Call it once, beside `main`.
///
/// The program replaces itself before `main` to do that, so this is for programs and cannot be for libraries.
#[macro_export]
macro_rules! tune_process {
    () => {
        #[used]
        #[allow(unsafe_code)]
        #[unsafe(link_section = ".preinit_array")]
        static BEFORE_LIBRARIES: $crate::startup::Initializer = $crate::startup::restart_with_environment;
    };
}

/// Runs before any library's initializer. `setenv` would not last, since libc resets the environment
/// afterwards, so the process replaces itself. That is cheap here, before libtorch has started.
///
/// # Safety
/// Only the loader may call it.
pub unsafe extern "C" fn restart_with_environment(
    _: c_int,
    arguments: *const *const c_char,
    given: *const *const c_char,
) {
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
