"""Builds the sandbox's filter on system calls with libseccomp.

It refuses the calls that no compiler or KEM needs, and through which most faults of the kernel have
been reached. A call of another architecture kills the process.
"""

import errno
import os
import socket
from functools import cache
from itertools import chain

_REFUSED = {
    "the root and the namespaces": ("chroot", "pivot_root", "setns", "unshare"),
    "mounts": ("mount", "mount_setattr", "move_mount", "open_tree", "umount2"),
    "file systems": ("fsconfig", "fsmount", "fsopen", "fspick", "quotactl"),
    "files without their paths": ("fanotify_init", "name_to_handle_at", "open_by_handle_at"),
    "other processes": ("kcmp", "pidfd_getfd", "process_vm_readv", "process_vm_writev", "ptrace"),
    "messages and shared memory": ("mq_open", "msgget", "semget", "shmget"),
    "the kernel's keys": ("add_key", "keyctl", "request_key"),
    "code in the kernel": ("bpf", "delete_module", "finit_module", "init_module"),
    "the machine": ("acct", "kexec_file_load", "kexec_load", "reboot", "syslog"),
    "its ports, segments and swap": ("ioperm", "iopl", "modify_ldt", "swapoff", "swapon"),
    "pages": ("mbind", "migrate_pages", "move_pages", "userfaultfd", "vmsplice"),
    "asynchronous input": ("io_setup", "io_uring_enter", "io_uring_register", "io_uring_setup"),
}
"""The calls, by what they reach."""
_CLONE_THREAD, _CLONE_NEWUSER = 0x10000, 0x10000000


@cache
def filter_descriptor(counters: bool, forks: bool) -> int:
    """Give a file with the compiled filter. `counters` lets a harness open the cycle counter.

    Without `forks`, a program can start threads but no process.

    Raises `OSError` if libseccomp is missing or fails.
    """
    try:
        import pyseccomp as seccomp
    except RuntimeError as error:  # it loads the library as it is imported
        raise OSError(error) from None

    rules = seccomp.SyscallFilter(seccomp.ALLOW)

    def refuse(name: str, *conditions: object, code: int = errno.EPERM) -> None:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:  # an old library lacks some
            rules.add_rule(seccomp.ERRNO(code), name, *conditions)

    for name in chain(*_REFUSED.values(), [] if counters else ["perf_event_open"]):
        refuse(name)
    refuse("clone", seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_NEWUSER, _CLONE_NEWUSER))
    if not forks:
        refuse("clone", seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_THREAD, 0))
        refuse("fork")
        refuse("vfork")
    refuse("clone3", code=errno.ENOSYS)  # no filter can read its flags, and libc then uses clone
    for family in range(socket.AF_INET + 1, socket.AF_INET6):
        refuse("socket", seccomp.Arg(0, seccomp.EQ, family))
    refuse("socket", seccomp.Arg(0, seccomp.GT, socket.AF_INET6))
    with open(descriptor := os.memfd_create("seccomp"), "wb", closefd=False) as file:
        rules.export_bpf(file)
    return descriptor
