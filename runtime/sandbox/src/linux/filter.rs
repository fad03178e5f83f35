//! seccomp.

use std::collections::BTreeMap;
use std::error::Error;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};

use super::requests::CALLS;
use super::system::Listener;
use crate::{Layer, Options};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Rules = BTreeMap<i64, Vec<SeccompRule>>;

/// Programs have a way to do without each of these. The first two would pass by the supervisor or the rule on sockets.
const ABSENT: [i64; 12] = [
    libc::SYS_openat2,
    libc::SYS_io_uring_setup,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_open_by_handle_at,
    libc::SYS_open_tree,
    libc::SYS_mount_setattr,
    libc::SYS_syslog,
];

fn argument(index: u8, operator: SeccompCmpOp, value: i32) -> Result<SeccompCondition> {
    Ok(SeccompCondition::new(index, SeccompCmpArgLen::Dword, operator, value as u64)?)
}

fn compile(rules: Rules, action: SeccompAction) -> Result<BpfProgram> {
    Ok(SeccompFilter::new(rules, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?.try_into()?)
}

fn refusals(options: &Options) -> Result<BpfProgram> {
    // Without namespaces, a local socket leads to the user's agents and daemons.
    let families: &[i32] = match (options.has(Layer::Namespaces), options.network) {
        (true, _) => &[libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK, libc::AF_UNIX],
        (false, true) => &[libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK],
        (false, false) => &[],
    };
    let others = families.iter().map(|family| argument(0, SeccompCmpOp::Ne, *family)).collect::<Result<Vec<_>>>()?;
    let mut rules: Rules = ABSENT.iter().map(|call| (*call, Vec::new())).collect();
    rules.insert(libc::SYS_socket, Vec::from_iter((!others.is_empty()).then(|| SeccompRule::new(others)).transpose()?));
    let refusal = SeccompAction::Errno(libc::ENOSYS as u32);
    // On x86-64 each call has a second number, with this bit set. The library does not know that.
    let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    let second_numbers = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, 0x4000_0000),
        step(libc::BPF_RET | libc::BPF_K, 0, refusal.clone().into()),
    ];
    Ok(second_numbers.into_iter().chain(compile(rules, refusal)?).collect())
}

fn handovers() -> Result<BpfProgram> {
    let mut rules = Rules::new();
    for call in CALLS {
        let creates =
            call.open_flags.map(|index| argument(index, SeccompCmpOp::MaskedEq(libc::O_CREAT as u64), libc::O_CREAT));
        rules.insert(
            call.number,
            Vec::from_iter(creates.transpose()?.map(|creates| SeccompRule::new(vec![creates])).transpose()?),
        );
    }
    // The library has no action for handing a call over, so another stands in for it.
    let mut program = compile(rules, SeccompAction::Trace(0))?;
    let returns = program.iter_mut().filter(|step| u32::from(step.code) == libc::BPF_RET | libc::BPF_K);
    returns.filter(|step| step.k == libc::SECCOMP_RET_TRACE).for_each(|step| step.k = libc::SECCOMP_RET_USER_NOTIF);
    Ok(program)
}

/// Binds this thread and all that it starts.
pub fn install(options: &Options) -> Result<Listener> {
    seccompiler::apply_filter(&refusals(options)?)?;
    Ok(Listener::install(&handovers()?)?)
}
