// Keeps a fork of the host from touching anything outside itself, and ends it if it would wait for ever.
//
// A fork runs plugins' code a second time. The kernel filters its system calls: what it writes goes to memory, its other
// changes to files only seem to succeed, and it starts no program or thread and opens no socket.
#pragma once

#include "Compat.h"
#include <csignal>
#include <fcntl.h>
#include <unistd.h>
#include <vector>

#if defined(__linux__) && (defined(__x86_64__) || defined(__AARCH64EL__))
#define PASSLENS_CAN_CONFINE 1
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <ucontext.h>
#endif

namespace PASSLENS_NAMESPACE {
// A fork ends with this if it needs a lock that another thread held. It has no thread that could give the lock back.
constexpr int BlockedStatus = 75;

#ifdef PASSLENS_CAN_CONFINE
namespace confinement {
#ifdef __x86_64__
inline auto &result(mcontext_t &Machine) { return Machine.gregs[REG_RAX]; }
inline long argument(mcontext_t &Machine, int Index) { return Machine.gregs[Index == 0 ? REG_RDI : Index == 1 ? REG_RSI : REG_RDX]; }
#define PASSLENS_OLDER_CALLS SYS_unlink, SYS_rename, SYS_mkdir, SYS_rmdir, SYS_link, SYS_symlink, SYS_chmod, SYS_chown, SYS_utime, SYS_utimes
#else
inline auto &result(mcontext_t &Machine) { return Machine.regs[0]; }
inline long argument(mcontext_t &Machine, int Index) { return Machine.regs[Index]; }
#define PASSLENS_OLDER_CALLS
#endif

inline long copyInMemory(int Folder, long Path, long Flags) {
  int Copy = syscall(SYS_memfd_create, "", 0);
  int Old = Flags & (O_TRUNC | O_APPEND) ? -1 : syscall(SYS_openat, Folder, Path, O_RDONLY | O_NONBLOCK);
  while (sendfile(Copy, Old, nullptr, 1 << 20) == 1 << 20 && lseek(Copy, 0, SEEK_CUR) < 1 << 28)
    continue;
  close(Old);
  lseek(Copy, 0, SEEK_SET);
  return Copy < 0 ? -EMFILE : Copy;
}

inline void standIn(int, siginfo_t *Call, void *Context) {
  if (Call->si_syscall == SYS_futex)
    _exit(BlockedStatus);
  mcontext_t &Machine = static_cast<ucontext_t *>(Context)->uc_mcontext;
  auto At = [&](int Index) { return argument(Machine, Index); };
  int Error = errno;
  result(Machine) = Call->si_syscall == SYS_openat ? copyInMemory(At(0), At(1), At(2)) : copyInMemory(AT_FDCWD, At(0), At(1));
  errno = Error;
}

inline std::vector<sock_filter> filter() {
  using Code = std::vector<sock_filter>;
  auto Load = [](uint32_t Index) { return sock_filter{BPF_LD | BPF_W | BPF_ABS, 0, 0, uint32_t(offsetof(seccomp_data, args)) + 8 * Index}; };
  auto Jump = [](uint16_t Test, uint32_t Value, uint8_t Yes, uint8_t No) { return sock_filter{uint16_t(BPF_JMP | Test), Yes, No, Value}; };
  auto Answer = [](uint32_t Action) { return sock_filter{BPF_RET, 0, 0, Action}; };
  const sock_filter Allow = Answer(SECCOMP_RET_ALLOW), Trap = Answer(SECCOMP_RET_TRAP);
  auto TrapWriting = [&](uint32_t Flags) { return Code{Load(Flags), Jump(BPF_JSET, O_WRONLY | O_RDWR | O_CREAT | O_TRUNC, 0, 1), Trap, Allow}; };
  Code Whole = {{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)}};
  auto On = [&](std::initializer_list<uint32_t> Calls, const Code &Rule) {
    for (uint32_t Call : Calls) {
      Whole.push_back(Jump(BPF_JEQ, Call, 0, Rule.size()));
      Whole.insert(Whole.end(), Rule.begin(), Rule.end());
    }
  };
  // A wait without a time limit.
  On({SYS_futex}, {Load(1), {BPF_ALU | BPF_AND, 0, 0, uint32_t(FUTEX_CMD_MASK)}, Jump(BPF_JEQ, FUTEX_WAIT, 1, 0),
                   Jump(BPF_JEQ, FUTEX_WAIT_BITSET, 0, 3), Load(3), Jump(BPF_JEQ, 0, 0, 1), Trap, Allow});
  On({SYS_openat}, TrapWriting(2));
  On({SYS_unlinkat, SYS_renameat, SYS_renameat2, SYS_mkdirat, SYS_mknodat, SYS_linkat, SYS_symlinkat, SYS_fchmod, SYS_fchmodat, SYS_fchown,
      SYS_fchownat, SYS_truncate, SYS_utimensat, SYS_kill, PASSLENS_OLDER_CALLS},
     {Answer(SECCOMP_RET_ERRNO | 0)});
  // Older headers lack io_uring_setup, clone3 and openat2, which have these numbers everywhere.
  On({SYS_clone, SYS_execve, SYS_execveat, SYS_socket, 425, 435, 437}, {Answer(SECCOMP_RET_ERRNO | ENOSYS)});
#ifdef __x86_64__
  On({SYS_open}, TrapWriting(1));
  On({SYS_creat}, {Trap});
  On({SYS_fork, SYS_vfork}, {Answer(SECCOMP_RET_ERRNO | ENOSYS)});
#endif
  Whole.push_back(Allow);
  return Whole;
}
} // namespace confinement

// Returns whether the system allows it.
inline bool confine() {
  struct sigaction Action = {};
  Action.sa_sigaction = confinement::standIn, Action.sa_flags = SA_SIGINFO;
  std::vector<sock_filter> Filter = confinement::filter();
  sock_fprog Program = {static_cast<unsigned short>(Filter.size()), Filter.data()};
  // The host's own guard against speculation is enough, and a stricter one is slow.
  return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && sigaction(SIGSYS, &Action, nullptr) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &Program) == 0;
}
#else
inline bool confine() { return false; }
#endif
} // namespace
