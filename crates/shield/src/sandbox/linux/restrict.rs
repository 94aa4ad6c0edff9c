//! What namespaces do not shut out.

use std::collections::BTreeMap;
use std::io::{self, Write};

use landlock::{Ruleset, RulesetAttr, RulesetStatus, Scope};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

/// x86-64 kernels may take the same calls under a second set of numbers.
const X32: i64 = 0x4000_0000;
const X32_IOCTL: i64 = X32 | 514;

pub fn this_process() -> io::Result<()> {
    let scoped = Ruleset::default()
        .scope(Scope::AbstractUnixSocket | Scope::Signal)
        .and_then(Ruleset::create)
        .and_then(|rules| rules.restrict_self());
    if scoped.map_err(io::Error::other)?.ruleset != RulesetStatus::FullyEnforced {
        let warning = "this kernel has no Landlock scoping (Linux 6.12), so abstract Unix sockets, such as X11's, are in reach. --only-hosts shuts them out";
        writeln!(io::stderr(), "hushgate: {warning}")?;
    }
    seccompiler::apply_filter(&filter().map_err(io::Error::other)?).map_err(io::Error::other)
}

/// Refuses typing into the user's terminal, the kernel's keyrings, and a VM's sockets to its host.
fn filter() -> Result<BpfProgram, seccompiler::BackendError> {
    let when = |argument, value: u64| {
        SeccompRule::new(vec![SeccompCondition::new(
            argument,
            SeccompCmpArgLen::Dword,
            SeccompCmpOp::Eq,
            value,
        )?])
    };
    let typing = vec![when(1, libc::TIOCSTI as _)?, when(1, libc::TIOCLINUX as _)?];
    let mut rules = BTreeMap::from(
        [libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key].map(|call| (call, Vec::new())),
    );
    rules.extend([
        (libc::SYS_socket, vec![when(0, libc::AF_VSOCK as _)?]),
        (libc::SYS_ioctl, typing.clone()),
    ]);
    rules.extend(
        rules
            .clone()
            .into_iter()
            .map(|(call, conditions)| (X32 | call, conditions))
            .chain([(X32_IOCTL, typing)]),
    );
    SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as _),
        std::env::consts::ARCH.try_into()?,
    )?
    .try_into()
}
