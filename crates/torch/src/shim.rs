//! The functions of `shim.cpp`.

use std::ffi::{CStr, c_char};

use torch_sys::C_tensor;

unsafe extern "C" {
    pub fn polyome_fused_adamw(
        parameters: *const C_tensor,
        gradient: *const C_tensor,
        mean: *const C_tensor,
        variance: *const C_tensor,
        step: *const C_tensor,
        learning_rate: f64,
        beta1: f64,
        beta2: f64,
        weight_decay: f64,
        epsilon: f64,
    ) -> *mut c_char;

    pub fn polyome_onednn_linear(
        input: *const C_tensor,
        weight: *const C_tensor,
        output: *mut *mut C_tensor,
    ) -> *mut c_char;
}

/// Panics with libtorch's message, as tch's own operators do.
///
/// # Safety
/// `error` is what a function of this module has just returned.
pub unsafe fn expect_success(error: *mut c_char) {
    if !error.is_null() {
        // SAFETY: the shim returns a string from strdup, which is ours to free.
        let message = unsafe { CStr::from_ptr(error) }.to_string_lossy().into_owned();
        unsafe { libc::free(error.cast()) };
        panic!("{message}");
    }
}
