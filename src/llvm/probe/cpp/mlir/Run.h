// One call of PassManager::run: its passes, on any thread, and what each has changed.
#pragma once

#include "Patterns.h"
#include "Pieces.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include <ctime>

namespace PASSLENS_NAMESPACE {
class Run;
struct Step;

// One list of passes on one operation.
struct Task {
  unsigned Number = 0;
  Step *Parent = nullptr;
  StringRef Anchor;
};

struct Said {
  mlir::DiagnosticSeverity Severity;
  Location Loc;
  std::string Message;
};

struct Step {
  Run &In;
  unsigned Number;
  Operation &Op;
  bool IsAdaptor;
  pthread_t Thread;
  // What the thread was doing before.
  Step *Outer;
  Task OuterTask;
  clockid_t Clock;
  uint64_t Start = 0;
  Patterns Applied = {};
  std::vector<Said> Diagnostics = {};
};

inline thread_local Step *CurrentStep = nullptr;
inline thread_local Task CurrentTask;
// The probe's own time on this thread, which is no part of a pass that runs other passes.
inline thread_local uint64_t Overhead = 0;

inline uint64_t now(clockid_t Clock) {
  timespec Time;
  clock_gettime(Clock, &Time);
  return Time.tv_sec * uint64_t(1'000'000'000) + Time.tv_nsec;
}

template <typename Printable> std::string pipelineTextOf(Printable &Whole) {
  std::string Text;
  raw_string_ostream To(Text);
  Whole.printAsTextualPipeline(To);
  return Text;
}

class Run {
public:
  Run(mlir::PassManager &Manager, Operation &Root, Stream &Out)
      : Root(Root), Manager(Manager), Out(Out), Printer(Root.getContext(), Out), Verifies(!isBorrowed() && Manager.verifyPasses) {}

  Operation &Root;

  void begin(const void *Library) {
    std::lock_guard Guard(Lock);
    Out.send(event(MlirEvent::Begin).text(libraryOf(Library)));
    Input = describe(Root, false);
  }

  void beginTask(Step *Parent, StringRef Anchor) { CurrentTask = {++Count, Parent, Anchor}; }

  void beginTask(mlir::Pass *Parent, StringRef Anchor) {
    std::lock_guard Guard(Lock);
    beginTask(Open.lookup(Parent), Anchor);
  }

  // Adaptors are merged only once the run has begun.
  void sendPipeline() {
    if (auto Unsent = std::exchange(Input, std::nullopt))
      Out.send(event(MlirEvent::Pipeline).text(pipelineTextOf(Manager)).append(*Unsent));
  }

  void enter(mlir::Pass &Pass, Operation &Op) {
    Timed Own;
    std::lock_guard Guard(Lock);
    sendPipeline();
    Step *Parent = CurrentTask.Parent;
    bool IsBeside = Parent && !pthread_equal(Parent->Thread, pthread_self());
    // Among threads, a pass waits for the probe's work on the others.
    clockid_t Clock = IsBeside ? CLOCK_THREAD_CPUTIME_ID : Parent ? Parent->Clock : CLOCK_MONOTONIC;
    auto *New = new Step{*this, ++Count, Op, endsWith(Pass.getName(), "OpToOpPassAdaptor"), pthread_self(), CurrentStep, CurrentTask, Clock};
    // A pass that runs passes may have changed their operation itself. A new one shows only in the whole.
    Operation *Stale = !Parent || Parent->IsAdaptor ? nullptr : Printer.has(Op) ? &Op : IsBeside ? nullptr : &Parent->Op;
    Fields Before = describeIfPiece(Stale, false), Event = event(MlirEvent::Enter);
    Event.number(New->Number).number(Parent ? Parent->Number : 0).number(CurrentTask.Number).text(CurrentTask.Anchor).number(IsBeside);
    Event.number(reinterpret_cast<uintptr_t>(&Op)).text(nameOf(Op)).text(pipelineTextOf(Pass)).text(Pass.getName()).number(New->IsAdaptor);
    Out.send(Event.text(libraryOfClass(Pass)).append(Before));
    if (!Printer.has(Op) && !New->IsAdaptor && !std::exchange(HasToldOfLoss, true))
      reportLoss("what passes on " + nameOf(Op) + " changed", "such an operation is no symbol of a module, so the change shows after them");
    Open[&Pass] = CurrentStep = New;
    Own.Started = New;
    if (!Parent)
      Top = New;
  }

  void leave(mlir::Pass &Pass, bool HasFailed) {
    std::unique_ptr<Step> Done(CurrentStep);
    uint64_t Nanoseconds = now(Done->Clock) - Overhead - Done->Start;
    Timed Own;
    CurrentStep = nullptr;
    std::lock_guard Guard(Lock);
    bool ClaimsNoChange = !isBorrowed() && Pass.passState->preservedAnalyses.isAll();
    // A failure that the pass did not signal is the verifier's.
    bool IsInvalid = HasFailed && !isBorrowed() && !Pass.passState->irAndPassFailed.getInt();
    Fields After = describeIfPiece(&Done->Op, Verifies && !HasFailed && !ClaimsNoChange), Event = event(MlirEvent::Leave);
    Event.number(Done->Number).number(int64_t(Nanoseconds) < 0 ? 0 : Nanoseconds).number(ClaimsNoChange).number(HasFailed).number(IsInvalid);
    Out.send(Event.append(After).list(rewritesOf(*Done)).list(diagnosticsOf(*Done)));
    Open.erase(&Pass);
    CurrentStep = Done->Outer, CurrentTask = Done->OuterTask;
    if (Top == Done.get())
      Top = nullptr;
  }

  // The verifier works on threads that run no pass.
  void hear(const mlir::Diagnostic &Diagnostic) {
    if (IsPrinting && (!CurrentStep || pthread_equal(PrintingThread, pthread_self())))
      return;
    std::lock_guard Guard(Lock);
    if (Step *To = CurrentStep ? CurrentStep : Top)
      To->Diagnostics.push_back({Diagnostic.getSeverity(), Diagnostic.getLocation(), Diagnostic.str()});
  }

  // The thread may have died with the lock.
  void die() {
    for (int Tries = 0; Tries < 1000; ++Tries, usleep(1000))
      if (std::unique_lock Guard(Lock, std::try_to_lock); Guard)
        return Out.send(event(MlirEvent::Died).number(CurrentStep->Number).text(CurrentStep->Applied.Running));
  }

private:
  struct Timed {
    ~Timed() {
      Overhead += now(CLOCK_THREAD_CPUTIME_ID) - Start;
      if (Started)
        Started->Start = now(Started->Clock) - Overhead;
    }
    uint64_t Start = now(CLOCK_THREAD_CPUTIME_ID);
    Step *Started = nullptr;
  };

  Fields describe(Operation &Op, bool IsValid) {
    PrintingThread = pthread_self(), IsPrinting = true;
    Fields Piece = Printer.describe(Op, IsValid);
    IsPrinting = false;
    return Piece;
  }

  Fields describeIfPiece(Operation *Op, bool IsValid) {
    return Op && Printer.has(*Op) ? Fields().number(true).append(describe(*Op, IsValid)) : Fields().number(false);
  }

  Fields rewritesOf(const Step &Done) {
    auto listed = [](ArrayRef<Touched> All) {
      Fields List;
      for (const Touched &One : All)
        List.item().number(One.Identity).text(One.Name);
      return List;
    };
    Fields List;
    for (const Rewrite &One : Done.Applied.Rewrites) {
      List.item().text(One.Pattern).number(One.Root.Identity).text(One.Root.Name).number(Printer.numberOf(One.Loc));
      List.list(listed(One.Made)).list(listed(One.Modified));
    }
    return List;
  }

  Fields diagnosticsOf(const Step &Done) {
    Fields List;
    for (const Said &One : Done.Diagnostics) {
      bool IsError = One.Severity == mlir::DiagnosticSeverity::Error;
      Fields Refusals;
      for (const Refusal &Refused : Done.Applied.Refusals)
        if (IsError && Refused.Loc == One.Loc) {
          Fields Tried;
          for (const auto &[Pattern, Reason] : Refused.Tried)
            Tried.item().text(Pattern).text(Reason);
          Refusals.item().text(Refused.Name).list(Tried);
        }
      List.item().number(IsError).number(Printer.numberOf(One.Loc)).text(One.Message).list(Refusals);
    }
    return List;
  }

  mlir::PassManager &Manager;
  Stream &Out;
  Pieces Printer;
  const bool Verifies;
  std::mutex Lock;
  std::optional<Fields> Input;
  DenseMap<mlir::Pass *, Step *> Open;
  Step *Top = nullptr;
  std::atomic<unsigned> Count = 0;
  std::atomic<bool> IsPrinting = false;
  std::atomic<pthread_t> PrintingThread = {};
  bool HasToldOfLoss = false;
};

// It stays with its manager, which may run again.
class Watcher : public mlir::PassInstrumentation {
public:
  static Watcher &of(mlir::PassManager &Manager) {
    std::lock_guard Guard(Lock);
    Watcher *&Own = All[&Manager];
    if (!Own)
      Manager.addInstrumentation(std::unique_ptr<Watcher>(Own = new Watcher(Manager)));
    return *Own;
  }

  ~Watcher() override {
    std::lock_guard Guard(Lock);
    All.erase(&Manager);
  }

  // Calls Use with the run that has this context.
  template <typename User> static void withRunOf(mlir::MLIRContext *Context, User Use) {
    std::lock_guard Guard(Lock);
    auto Found = find_if(All, [&](auto &Entry) { return Entry.second->Watched && Entry.second->Watched->Root.getContext() == Context; });
    if (Found != All.end())
      Use(*Found->second->Watched);
  }

  void watch(Run *Next) {
    std::lock_guard Guard(Lock);
    Watched = Next;
  }

private:
  explicit Watcher(mlir::PassManager &Manager) : Manager(Manager) {}

  void runBeforePipeline(std::optional<mlir::OperationName> Anchor, const PipelineParentInfo &Parent) override {
    if (Watched)
      Watched->beginTask(Parent.parentPass, Anchor ? Anchor->getStringRef() : "any");
  }
  void runBeforePass(mlir::Pass *Pass, Operation *Op) override { Watched ? Watched->enter(*Pass, *Op) : void(); }
  void runAfterPass(mlir::Pass *Pass, Operation *) override { Watched ? Watched->leave(*Pass, false) : void(); }
  void runAfterPassFailed(mlir::Pass *Pass, Operation *) override { Watched ? Watched->leave(*Pass, true) : void(); }

  static inline std::mutex Lock;
  // A manager may outlive the probe's globals.
  static inline auto &All = *new std::map<mlir::PassManager *, Watcher *>;
  mlir::PassManager &Manager;
  Run *Watched = nullptr;
};
} // namespace
