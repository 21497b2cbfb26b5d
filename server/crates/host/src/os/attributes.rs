//! Extended attributes of files.

use std::fs::File;
use std::io;

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};

/// The most that Linux allows for an extended attribute, and for the list of them.
const ATTRIBUTE: usize = 64 << 10;

/// Extended attributes hold access lists and security labels too. The copy may have inherited some from
/// its folder that the file does not have.
pub fn copy_attributes(from: &File, to: &File) -> io::Result<()> {
    let wanted = attribute_names(from);
    for name in attribute_names(to).iter().filter(|name| !wanted.contains(name)) {
        fremovexattr(to, name.as_slice())?;
    }
    for name in &wanted {
        let mut value = vec![0; ATTRIBUTE];
        let length = fgetxattr(from, name.as_slice(), &mut value[..])?;
        fsetxattr(to, name.as_slice(), &value[..length], XattrFlags::empty())?;
    }
    Ok(())
}

/// The list is empty where the file system has no extended attributes.
fn attribute_names(file: &File) -> Vec<Vec<u8>> {
    let mut list = vec![0; ATTRIBUTE];
    let length = flistxattr(file, &mut list[..]).unwrap_or(0);
    list[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(Vec::from).collect()
}
