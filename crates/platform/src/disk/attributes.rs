//! Carries a file's owner, mode, extended attributes and ACL over to the file that replaces it.

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::XattrFlags;

use crate::debug;

/// The attribute in which Linux keeps a file's ACL.
const ACL: &[u8] = b"system.posix_acl_access";

/// The attributes that vouch for the old content, and would be false of the new.
const OF_THE_CONTENT: [&[u8]; 3] = [b"security.capability", b"security.evm", b"security.ima"];

/// Linux's limit in bytes, for one value and for the list of names.
const LARGEST: usize = 64 << 10;

/// Makes `file` like the one at `target`, or gives it `mode` if there is none.
pub fn inherit(file: &File, target: &Path, mode: u32) -> io::Result<()> {
    let Some(old) = target.symlink_metadata().ok().filter(Metadata::is_file) else {
        return file.set_permissions(Permissions::from_mode(mode));
    };

    // Only root can give a file away, and only root needs to.
    if let Err(error) = fchown(file, Some(old.uid()), Some(old.gid())) {
        debug!(
            "a replaced file does not keep its owner",
            path = target,
            cause = error
        );
    }
    // The folder may have given it an ACL that the old file does not have.
    let _ = rustix::fs::fremovexattr(file, ACL);

    let names = attribute_names(target);
    for name in &names {
        if name == ACL || OF_THE_CONTENT.contains(&name.as_slice()) {
            continue;
        }
        // Some, such as a security label, only the system may set.
        if let Err(error) = copy_attribute(target, file, name) {
            debug!(
                "a replaced file loses an attribute",
                path = target,
                cause = error
            );
        }
    }
    // Without the ACL, the mode would give the file's group all that the ACL allows anyone.
    if names.iter().any(|name| name == ACL) {
        copy_attribute(target, file, ACL)?;
    }
    file.set_permissions(old.permissions())
}

/// Lists the extended attributes of the file at `path`. A file system without any gives none.
fn attribute_names(path: &Path) -> Vec<Vec<u8>> {
    let mut list = vec![0; LARGEST];
    let length = rustix::fs::llistxattr(path, &mut list[..]).unwrap_or(0);
    list[..length]
        .split(|&byte| byte == 0)
        .filter(|name| !name.is_empty())
        .map(<[u8]>::to_vec)
        .collect()
}

fn copy_attribute(from: &Path, to: &File, name: &[u8]) -> io::Result<()> {
    let mut value = vec![0; LARGEST];
    let length = rustix::fs::lgetxattr(from, name, &mut value[..])?;
    rustix::fs::fsetxattr(to, name, &value[..length], XattrFlags::empty())?;
    Ok(())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;

    use super::*;
    use crate::disk;

    /// Returns `user::rw-,user:0:r--,group::---,mask::r--,other::---` as the kernel stores it.
    fn acl() -> Vec<u8> {
        let mut bytes = 2_u32.to_le_bytes().to_vec();
        let nobody = u32::MAX;
        for (tag, rights, id) in [
            (1_u16, 6_u16, nobody),
            (2, 4, 0),
            (4, 0, nobody),
            (16, 4, nobody),
            (32, 0, nobody),
        ] {
            bytes.extend(tag.to_le_bytes());
            bytes.extend(rights.to_le_bytes());
            bytes.extend(id.to_le_bytes());
        }
        bytes
    }

    fn attribute(path: &Path, name: &[u8]) -> Option<Vec<u8>> {
        let mut value = [0; 256];
        rustix::fs::getxattr(path, name, &mut value[..])
            .ok()
            .map(|length| value[..length].to_vec())
    }

    /// Replaces the file at `path` without a name, and then through a named file.
    fn replace_both_ways(path: &Path) {
        disk::replace(path, b"new", 0o644).unwrap();
        disk::commit(disk::beside(path).unwrap(), path, 0o644).unwrap();
    }

    #[test]
    fn a_replaced_file_keeps_its_attributes_and_its_acl() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        fs::write(&path, "old").unwrap();
        rustix::fs::setxattr(&path, "user.note", b"kept", XattrFlags::empty()).unwrap();
        rustix::fs::setxattr(&path, ACL, &acl(), XattrFlags::empty()).unwrap();
        replace_both_ways(&path);
        assert_eq!(attribute(&path, b"user.note"), Some(b"kept".to_vec()));
        assert_eq!(attribute(&path, ACL), Some(acl()));
        assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o640);
    }

    #[test]
    fn a_replaced_file_does_not_gain_its_folders_acl() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        fs::write(&path, "old").unwrap();
        rustix::fs::setxattr(
            folder.path(),
            "system.posix_acl_default",
            &acl(),
            XattrFlags::empty(),
        )
        .unwrap();
        replace_both_ways(&path);
        assert_eq!(attribute(&path, ACL), None);
    }
}
