//! The languages of both executables.

use brisk::driver::Driver;

pub fn driver() -> Driver {
    let driver = Driver::new("briskcc");
    #[cfg(feature = "x")]
    let driver = driver.with(brisk_x::X);
    driver
}
