//! The calendar, for `__DATE__` and its like. Only the C library knows the local time zone.
#![allow(unsafe_code)]

use std::ffi::CStr;

/// Formats seconds since 1970 as `strftime` does, in local time or in UTC.
pub(crate) fn format(seconds: i64, format: &CStr, local: bool) -> Vec<u8> {
    let mut text = [0u8; 64];
    // SAFETY: every pointer is to a live value of the right type, and all zeros is a valid `tm`.
    let length = unsafe {
        let mut parts = std::mem::zeroed();
        let split = if local { libc::localtime_r } else { libc::gmtime_r };
        split(&seconds, &mut parts);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), &parts)
    };
    text[..length].to_vec()
}
