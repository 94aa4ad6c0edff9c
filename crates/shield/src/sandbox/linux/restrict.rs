//! Shuts out what namespaces do not, with Landlock and seccomp.

use std::collections::BTreeMap;
use std::io::{self, Write};

use landlock::{Ruleset, RulesetAttr, RulesetError, RulesetStatus, Scope};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

/// The bit that marks the second set of numbers under which x86-64 kernels may take each call.
const X32: i64 = 0x4000_0000;

/// The number of `ioctl` in that set, which is not its usual one.
const X32_IOCTL: i64 = X32 | 514;

const NO_SCOPING: &str = "this kernel has no Landlock scoping (Linux 6.12), so abstract Unix \
                          sockets, such as X11's, are in reach. --only-hosts shuts them out";

/// Restricts this process, and all that it starts, for good.
pub fn this_process() -> io::Result<()> {
    if scope_sockets_and_signals().map_err(io::Error::other)? != RulesetStatus::FullyEnforced {
        writeln!(io::stderr(), "hushgate: {NO_SCOPING}")?;
    }

    let filter = filter().map_err(io::Error::other)?;
    seccompiler::apply_filter(&filter).map_err(io::Error::other)
}

/// Keeps signals and abstract Unix sockets within the sandbox, as far as the kernel can.
fn scope_sockets_and_signals() -> Result<RulesetStatus, RulesetError> {
    let status = Ruleset::default()
        .scope(Scope::AbstractUnixSocket | Scope::Signal)?
        .create()?
        .restrict_self()?;
    Ok(status.ruleset)
}

/// Returns a filter that fails the [`refused_calls`] with `EPERM`, and allows all others.
fn filter() -> Result<BpfProgram, BackendError> {
    let filter = SeccompFilter::new(
        refused_calls()?,
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as _),
        std::env::consts::ARCH.try_into()?,
    )?;
    filter.try_into()
}

/// Lists the calls for the kernel's keyrings, a VM's sockets to its host, and typing into the
/// user's terminal.
///
/// A call is refused if any of its rules matches, and always if it has none.
fn refused_calls() -> Result<BTreeMap<i64, Vec<SeccompRule>>, BackendError> {
    let to_the_host = vec![when_argument_is(0, libc::AF_VSOCK as _)?];
    let typing = vec![
        when_argument_is(1, libc::TIOCSTI as _)?,
        when_argument_is(1, libc::TIOCLINUX as _)?,
    ];
    let calls = [
        (libc::SYS_keyctl, Vec::new()),
        (libc::SYS_add_key, Vec::new()),
        (libc::SYS_request_key, Vec::new()),
        (libc::SYS_socket, to_the_host),
        (libc::SYS_ioctl, typing.clone()),
    ];

    let mut refused = BTreeMap::new();
    for (call, rules) in calls {
        refused.insert(X32 | call, rules.clone());
        refused.insert(call, rules);
    }
    refused.insert(X32_IOCTL, typing);
    Ok(refused)
}

/// Returns a rule that matches if the lower half of the argument at `position` is `value`.
fn when_argument_is(position: u8, value: u64) -> Result<SeccompRule, BackendError> {
    let condition =
        SeccompCondition::new(position, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, value)?;
    SeccompRule::new(vec![condition])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_call_is_refused_under_its_second_number_too() {
        let refused = refused_calls().unwrap();

        for call in [libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key] {
            assert_eq!(refused[&call], []);
            assert_eq!(refused[&(X32 | call)], []);
        }
        assert_eq!(
            refused[&(X32 | libc::SYS_socket)],
            refused[&libc::SYS_socket]
        );
        assert_eq!(refused[&X32_IOCTL], refused[&libc::SYS_ioctl]);
    }
}
