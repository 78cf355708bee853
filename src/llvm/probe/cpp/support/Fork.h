// What a fork of the host does first, so that nothing it prints, writes or dies of reaches the host.
#pragma once

#include "Compat.h"
#include "Hook.h"
#include "llvm/PassRegistry.h"
#include "llvm/Support/ErrorHandling.h"
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace PASSLENS_NAMESPACE {
// The host's files, and its handlers that delete them, are not the child's to use.
inline void detachFromHost(int KeptFile = -1) {
  for (int Signal = 1; Signal < NSIG; ++Signal)
    signal(Signal, SIG_DFL);
  remove_fatal_error_handler();
  install_fatal_error_handler([](void *, const char *, bool) { _exit(1); });
  atexit([] { _exit(1); });
  int Null = open("/dev/null", O_RDWR);
  for (int File = 0; File < std::max(Null, KeptFile) + 1024; ++File)
    if (File != KeptFile && fcntl(File, F_GETFD) >= 0)
      dup2(Null, File);
}

// The child calls hooked functions, and no thread would be there to give their lock back.
inline pid_t forkWithoutHooksLock() {
  std::lock_guard<std::mutex> NotHeldByAnotherThread(Originals::get().Lock);
  // Another thread may be setting up its back end, which looks passes up as the child will.
  auto &OfPasses = PassRegistry::getPassRegistry()->Lock;
  OfPasses.lock();
  pid_t Child = fork();
  // The lock knows its owner by a number that the child does not share.
  if (Child == 0)
    new (&OfPasses) sys::SmartRWMutex<true>();
  else
    OfPasses.unlock();
  return Child;
}

inline void endFork(pid_t Child) {
  if (Child > 0 && kill(Child, SIGKILL) == 0)
    while (waitpid(Child, nullptr, 0) < 0 && errno == EINTR)
      continue;
}

// Runs Work in a fork, and returns whether that did it. Purpose names what the trace lacks if not.
inline bool inFork(const Twine &Purpose, function_ref<void()> Work) {
  // Another thread may have held a lock at the moment of the fork.
  constexpr unsigned SecondsAllowed = 30;
  auto Fail = [&](const Twine &Cause) { return reportLoss(Purpose, Cause), false; };
  pid_t Child = forkWithoutHooksLock();
  if (Child < 0)
    return Fail(Twine("a fork failed: ") + strerror(errno));
  if (Child == 0) {
    detachFromHost();
    alarm(SecondsAllowed);
    Work();
    _exit(0);
  }
  int Status = 0;
  while (waitpid(Child, &Status, 0) < 0 && errno == EINTR)
    continue;
  if (WIFSIGNALED(Status) && WTERMSIG(Status) == SIGALRM)
    return Fail("a fork took more than " + Twine(SecondsAllowed) + " seconds");
  if (WIFSIGNALED(Status))
    return Fail(Twine("a fork died: ") + strsignal(WTERMSIG(Status)));
  return WEXITSTATUS(Status) == 0 || Fail("a fork ended with an error");
}
} // namespace
