// A fork of the host. Nothing that it prints, writes or dies of reaches the host, and the host never waits for it for ever.
//
// Only the forking thread lives on in a fork, so any lock that another thread held stays locked: libc's, LLVM's, or that of
// a static variable being made. Such a fork ends at once, and the host makes another.
#pragma once

#include "Confinement.h"
#include "Hook.h"
#include "Libraries.h"
#include "llvm/PassRegistry.h"
#include "llvm/Support/ErrorHandling.h"
#include <cstring>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

namespace PASSLENS_NAMESPACE {
// The folder has a link for each thread, and two of its own.
inline bool hasOtherThreads() {
  struct stat Threads;
  return stat("/proc/self/task", &Threads) != 0 || Threads.st_nlink > 3;
}

class Fork {
public:
  Fork() = default;
  Fork(const Fork &) = delete;
  ~Fork() { stop(); }

  // Returns in both processes. Await waits in the host for as much of the fork's work as must not be lost to a lock.
  void start(function_ref<void()> Await) {
    constexpr unsigned Attempts = 60;
    for (unsigned Attempt = 1;; ++Attempt) {
      startOnce();
      if (!isRunning())
        return;
      Await();
      if (!IsBlocked || Attempt == Attempts || !hasOtherThreads())
        return;
      usleep(500 * Attempt);
    }
  }

  bool isChild() const { return Child == 0; }
  bool isRunning() const { return Child > 0; }
  pid_t id() const { return Child; }

  void send(StringRef Bytes) {
    for (ssize_t Count; !Bytes.empty(); Bytes = Bytes.drop_front(std::max<ssize_t>(Count, 0)))
      if ((Count = ::send(Channel, Bytes.data(), Bytes.size(), MSG_NOSIGNAL)) < 0 && errno != EINTR)
        return;
  }

  void finishSending() { shutdown(Channel, SHUT_WR); }

  // Appends what the other side sends next. False once it has finished, or is silent for so long. A negative time is no limit.
  bool receive(std::string &Bytes, int Milliseconds) {
    char Piece[16 << 10];
    pollfd Waiting = {Channel, POLLIN, 0};
    int Ready = Channel < 0 ? 0 : poll(&Waiting, 1, Milliseconds);
    ssize_t Count = Ready > 0 ? read(Channel, Piece, sizeof Piece) : Ready;
    if (Count > 0)
      Bytes.append(Piece, Count);
    else if (Count < 0 && errno == EINTR)
      return true;
    else if (Ready != 0)
      reap();
    return Count > 0;
  }

  void stop() {
    if (isRunning())
      kill(Child, SIGKILL);
    reap();
  }

  // Why the last fork did not end well, or empty.
  std::string failure() const {
    if (StartError)
      return std::string("a fork failed: ") + strerror(StartError);
    if (IsBlocked)
      return "a fork waited for another thread";
    return WIFSIGNALED(Status) ? std::string("a fork died: ") + strsignal(WTERMSIG(Status)) : Status ? "a fork ended with an error" : "";
  }

  // In the fork: whether its writes stay in memory.
  bool IsConfined = false;

private:
  void startOnce() {
    int Ends[2];
    IsBlocked = false, Status = 0;
    if ((StartError = socketpair(AF_UNIX, SOCK_STREAM, 0, Ends) == 0 ? 0 : errno))
      return;
    Child = forkBetweenRegistrations();
    StartError = Child < 0 ? errno : 0;
    Channel = Ends[isChild()];
    close(Ends[!isChild()]);
    fcntl(Channel, F_SETFD, FD_CLOEXEC);
    if (isChild())
      detachFromHost();
    else if (StartError)
      reap();
  }

  // These two locks are held so often that waiting for them beats trying again.
  static pid_t forkBetweenRegistrations() {
    std::lock_guard<std::mutex> OfHooks(Originals::get().Lock);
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

  // The host's files, and its handlers that delete them, are not the child's to use. Nothing before `confine` takes a lock.
  void detachFromHost() {
    IsInFork = true;
    for (int Signal = 1; Signal < NSIG; ++Signal)
      signal(Signal, SIG_DFL);
    sigset_t None;
    sigemptyset(&None), sigprocmask(SIG_SETMASK, &None, nullptr);
    int Null = open("/dev/null", O_RDWR);
    for (int File = 0; File < std::max(Null, Channel) + 1024; ++File)
      if (File != Channel && fcntl(File, F_GETFD) >= 0)
        dup2(Null, File);
    IsConfined = confine();
    remove_fatal_error_handler();
    install_fatal_error_handler([](void *, const char *, bool) { _exit(1); });
    atexit([] { _exit(1); });
    // This takes the loader's lock, which is better found held now than in the middle of the work.
    fileHolding(nullptr);
  }

  void reap() {
    if (isChild())
      return;
    if (isRunning()) {
      while (waitpid(Child, &Status, 0) < 0 && errno == EINTR)
        continue;
      IsBlocked = WIFEXITED(Status) && WEXITSTATUS(Status) == BlockedStatus;
    }
    if (Child = -1; Channel >= 0)
      close(std::exchange(Channel, -1));
  }

  pid_t Child = -1;
  int Channel = -1, Status = 0, StartError = 0;
  bool IsBlocked = false;
};

// Runs Work in a fork, and returns whether that did it. Purpose names what the trace lacks if not. Work may run more than once.
inline bool inFork(const Twine &Purpose, function_ref<void()> Work) {
  constexpr int SecondsAllowed = 30;
  Fork Worker;
  Worker.start([&] {
    for (std::string Nothing; Worker.receive(Nothing, SecondsAllowed * 1000);)
      continue;
  });
  if (Worker.isChild()) {
    Work();
    _exit(0);
  }
  std::string Failure = Worker.isRunning() ? "a fork took more than " + std::to_string(SecondsAllowed) + " seconds" : Worker.failure();
  if (!Failure.empty())
    reportLoss(Purpose, Failure);
  return Failure.empty();
}
} // namespace
