// Runs the rest of the pipeline again, if a change was found too late to tell which step made it.
//
// A fork of the host waits where the watcher first left out a check. When the host is done, it tells the fork what to
// keep an eye on. The fork then sends its own events, in place of the host's. Most often it is just ended.
#pragma once

#include "../support/Fork.h"
#include "../support/Stream.h"
#include "llvm/ADT/StringSet.h"
#include <ctime>
#include <sys/socket.h>

namespace PASSLENS_NAMESPACE {
class SecondRun {
public:
  explicit SecondRun(Stream &Out) : Out(Out) {}

  ~SecondRun() {
    if (isThisProcess())
      _exit(0);
    finish(false);
  }

  // Returns whether the watcher may leave out checks from now on. It returns in the fork too, if that is ever needed.
  bool prepare() {
    if (std::exchange(IsPrepared, true))
      return Child >= 0;
    int Ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, Ends) != 0)
      return false;
    Out.send(event(EventKind::Checkpoint));
    Child = forkWithoutHooksLock();
    Channel = Ends[isThisProcess()];
    close(Ends[!isThisProcess()]);
    fcntl(Channel, F_SETFD, FD_CLOEXEC);
    if (isThisProcess())
      awaitOrders();
    else
      Out.BeforeDeath = [this] { finish(true); };
    return Child >= 0;
  }

  bool isThisProcess() const { return Child == 0; }

  // In the host. An empty name stands for the whole module.
  void suspect(StringRef Name) {
    if (Child > 0 && Suspects.insert(Name).second)
      tell(Name.str().c_str(), Name.size() + 1);
  }

  // In the fork.
  const StringSet<> &suspects() const { return Suspects; }
  bool suspectsEverything() const { return Suspects.count(""); }

  // For the end of each outermost step. The fork must not go on with the host's other work.
  void passMilestone() {
    if (++Milestones == LastMilestone)
      _exit(0);
  }

private:
  // A fork that uses no time for so long waits for a lock that another thread held.
  static constexpr unsigned IdleSecondsAllowed = 30;

  void tell(const void *Bytes, size_t Size) { [[maybe_unused]] ssize_t Sent = ::send(Channel, Bytes, Size, MSG_NOSIGNAL); }

  // The orders are the suspects' names, each ended by a zero, then the last milestone, then EndOfOrders.
  void awaitOrders() {
    Out.BeforeDeath = nullptr;
    detachFromHost(Channel);
    std::string Orders;
    char Piece[4096];
    for (ssize_t Count; (Count = read(Channel, Piece, sizeof Piece)) != 0;)
      if (Count > 0)
        Orders.append(Piece, Count);
      else if (errno != EINTR)
        _exit(0);
    if (!endsWith(Orders, EndOfOrders))
      _exit(0);
    StringRef Names = StringRef(Orders).drop_back(EndOfOrders.size() + sizeof LastMilestone);
    memcpy(&LastMilestone, Names.end(), sizeof LastMilestone);
    for (StringRef Name; !Names.empty(); Suspects.insert(Name))
      std::tie(Name, Names) = Names.split('\0');
  }

  // A host that is dying may be in a signal handler, so this takes no lock and no memory, unless it fails.
  void finish(bool IsDying) {
    Out.BeforeDeath = nullptr;
    if (Child > 0 && !Suspects.empty()) {
      Out.send(event(EventKind::Again));
      size_t Last = Milestones + IsDying;
      tell(&Last, sizeof Last), tell(EndOfOrders.data(), EndOfOrders.size());
      shutdown(Channel, SHUT_WR);
      std::optional<int> Status = awaitEnd();
      // The fork dies where the host does.
      bool IsWhole = Status && (*Status == 0 || IsDying);
      Out.send(event(EventKind::Repeated).number(IsWhole));
      if (!IsWhole && !IsDying)
        reportLoss("the steps that made some changes", "the second run, which looks for them, failed");
    } else if (Child > 0) {
      endFork(Child);
    }
    Child = -1;
    close(std::exchange(Channel, -1));
  }

  // Nothing if the fork had to be stopped.
  std::optional<int> awaitEnd() {
    constexpr unsigned PauseMicroseconds = 2000;
    clockid_t Busy = CLOCK_MONOTONIC;
    clock_getcpuclockid(Child, &Busy);
    timespec Before = {}, Now = {};
    for (unsigned Pauses = 0; Pauses < IdleSecondsAllowed * 1000000 / PauseMicroseconds; Before = Now) {
      int Status = 0;
      if (pid_t Ended = waitpid(Child, &Status, WNOHANG))
        return Ended == Child ? std::optional(Status) : std::nullopt;
      usleep(PauseMicroseconds);
      clock_gettime(Busy, &Now);
      Pauses = Now.tv_sec == Before.tv_sec && Now.tv_nsec == Before.tv_nsec ? Pauses + 1 : 0;
    }
    endFork(Child);
    return std::nullopt;
  }

  static constexpr StringRef EndOfOrders = "go";
  Stream &Out;
  pid_t Child = -1;
  int Channel = -1;
  bool IsPrepared = false;
  StringSet<> Suspects;
  size_t Milestones = 0, LastMilestone = 0;
};
} // namespace
