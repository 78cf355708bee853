// Runs the rest of the pipeline again, if a change was found too late to tell which step made it.
//
// A fork of the host waits where the watcher first left out a check. When the host is done, it tells the fork what to
// keep an eye on. The fork then sends its own events, in place of the host's. Most often it is just ended.
#pragma once

#include "../support/Fork.h"
#include "../support/Stream.h"
#include "llvm/ADT/StringSet.h"
#include <ctime>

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
      return isThisProcess() || Sleeper.isRunning();
    Out.send(event(EventKind::Checkpoint));
    std::string Greeting;
    Sleeper.start([&] {
      while (Greeting.empty() && Sleeper.receive(Greeting, IdleSecondsAllowed * 1000))
        continue;
    });
    if (isThisProcess())
      awaitOrders();
    else if (Greeting.empty())
      Sleeper.stop();
    else
      Out.BeforeDeath = [this] { finish(true); };
    return isThisProcess() || Sleeper.isRunning();
  }

  bool isThisProcess() const { return Sleeper.isChild(); }

  // In the host. An empty name stands for the whole module.
  void suspect(StringRef Name) {
    if (Sleeper.isRunning() && Suspects.insert(Name).second)
      Sleeper.send(Name.str() + '\0');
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
  // A fork that uses no time for so long waits for something that will not come.
  static constexpr int IdleSecondsAllowed = 30;

  // The orders are the suspects' names, each ended by a zero, then the last milestone, then EndOfOrders.
  void awaitOrders() {
    Out.BeforeDeath = nullptr;
    // Its passes would write their files a second time. Without a fork, the host leaves out no check.
    if (!Sleeper.IsConfined)
      _exit(0);
    Sleeper.send("ready");
    std::string Orders;
    while (Sleeper.receive(Orders, -1))
      continue;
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
    if (Sleeper.isRunning() && !Suspects.empty()) {
      Out.send(event(EventKind::Again));
      size_t Last = Milestones + IsDying;
      Sleeper.send(StringRef(reinterpret_cast<const char *>(&Last), sizeof Last));
      Sleeper.send(EndOfOrders);
      Sleeper.finishSending();
      // The fork dies where the host does.
      bool IsWhole = awaitEnd() && (IsDying || Sleeper.failure().empty());
      Sleeper.stop();
      Out.send(event(EventKind::Repeated).number(IsWhole));
      if (!IsWhole && !IsDying)
        reportLoss("the steps that made some changes", "the second run, which looks for them, failed");
    }
    Sleeper.stop();
  }

  // Returns whether the fork ended by itself.
  bool awaitEnd() {
    clockid_t Busy = CLOCK_MONOTONIC;
    clock_getcpuclockid(Sleeper.id(), &Busy);
    timespec Before = {}, Now = {};
    do {
      for (std::string Nothing; Sleeper.receive(Nothing, IdleSecondsAllowed * 1000);)
        continue;
      Before = Now, clock_gettime(Busy, &Now);
    } while (Sleeper.isRunning() && (Now.tv_sec != Before.tv_sec || Now.tv_nsec != Before.tv_nsec));
    return !Sleeper.isRunning();
  }

  static constexpr StringRef EndOfOrders = "go";
  Stream &Out;
  Fork Sleeper;
  bool IsPrepared = false;
  StringSet<> Suspects;
  size_t Milestones = 0, LastMilestone = 0;
};
} // namespace
