// What a fork of the host does first, so that nothing it prints, writes or dies of reaches the host.
#pragma once

#include "Compat.h"
#include "Losses.h"
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {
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

// Runs Work in a fork, and waits for it. Purpose names what the trace lacks if the fork fails.
inline void inFork(const Twine &Purpose, function_ref<void()> Work) {
  // Another thread may have held a lock at the moment of the fork.
  constexpr unsigned SecondsAllowed = 30;
  pid_t Child = fork();
  if (Child < 0)
    return reportLoss(Purpose, Twine("a fork failed: ") + strerror(errno));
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
    reportLoss(Purpose, "a fork took more than " + Twine(SecondsAllowed) + " seconds");
  else if (WIFSIGNALED(Status))
    reportLoss(Purpose, Twine("a fork died: ") + strsignal(WTERMSIG(Status)));
  else if (WEXITSTATUS(Status) != 0)
    reportLoss(Purpose, "a fork ended with an error");
}
} // namespace
