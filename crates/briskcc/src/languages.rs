//! The languages of both executables.

use brisk::driver::Driver;

pub fn driver() -> Driver {
    Driver::new("briskcc").with(brisk_x::X)
}
