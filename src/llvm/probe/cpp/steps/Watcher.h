// Turns the host's pass events into the stream's, with the IR's changes between them.
#pragma once

#include "../back_end/MachineTracker.h"
#include "../ir/Facts.h"
#include "../pipeline/Shape.h"
#include "../requests/OptNone.h"
#include "Audit.h"
#include "Remarks.h"
#include "Subject.h"
#include "Validity.h"
#include <chrono>

namespace {
class Watcher {
public:
  explicit Watcher(Stream &Out) : Out(Out) {}

  ~Watcher() {
    if (Remarks)
      Remarks->leave();
  }

  void analysis(EventKind Kind, StringRef Class) {
    if (Remarks && Remarks->IsListening)
      Out.send(event(Kind).number(classNamed(Class).Number));
  }

  void skip(StringRef Class, const Any &IR) {
    Frame Skipped;
    announce(EventKind::Skip, Class, Subject::of(IR), false, Skipped);
  }

  void enter(StringRef Class, const Any &IR) { enter(Class, Subject::of(IR), false); }

  // IsPlugin is for a caller who knows better than the class's name tells.
  void enter(StringRef Class, const Subject &Unit, bool IsPlugin) {
    Frames.emplace_back();
    Frame &Entered = Frames.back();
    announce(EventKind::Enter, Class, Unit, IsPlugin, Entered);
    if (Entered.IsReported && !Entered.Pass.IsManager) {
      ++OpenSteps;
      if (!Entered.Pass.IsInert)
        Changes->doubt();
      Changes->takeTouched();
      // What was broken already is not this pass's fault.
      Entered.IsVerified = Entered.Pass.IsPlugin && complaintsAboutUnit(Entered).empty();
      HasBrokenIR |= Entered.Pass.IsPlugin && !Entered.IsVerified;
      // Remarks cost time, so they go with the IR.
      auto KeepsText = [](Symbol *Member) { return Member->Sent.KeepsText; };
      Remarks->IsListening = Entered.Unit.empty() ? !Settings::get().NoIR : any_of(Entered.Unit, KeepsText);
      Entered.Start = Clock::now();
    }
  }

  // Survivor is the loop that the pass ran on, if that still exists.
  void leave(const PreservedAnalyses &Preserved, const Loop *Survivor) { leave(Preserved.areAllPreserved(), [] {}, Survivor); }

  // What AddVersions sends counts as the pass's work.
  void leave(bool ClaimsNoChange, function_ref<void()> AddVersions, const Loop *Survivor = nullptr) {
    Frame Left = std::move(Frames.back());
    Frames.pop_back();
    if (!Left.IsReported)
      return;
    std::chrono::nanoseconds Elapsed(0);
    if (!Left.Pass.IsManager) {
      Elapsed = Clock::now() - Left.Start;
      --OpenSteps;
    }
    // This comes first, since broken IR may not even print.
    if (Left.IsVerified)
      reportBroken(complaintsAboutUnit(Left));
    if (!Left.Pass.IsInert)
      checkAfter(Left, ClaimsNoChange, Survivor);
    if (Left.IsVerified && Left.Kind != UnitKind::Module && !HasBrokenIR)
      reportBroken(complaintsOutsideUnit(Left));
    checkMachineCode(Left);
    AddVersions();
    Fields Event = event(EventKind::Leave);
    Event.number(Elapsed.count()).number(ClaimsNoChange);
    Out.send(Event.number(instructionsOf(Left)).number(moduleInstructions()));
    if (Settings::get().Audit && !Left.Pass.IsManager && !Left.Pass.IsInert)
      Audit.report(Out, *Watched, *Changes);
  }

  // Reports the module, unless there is one already.
  void begin(const Module &M) {
    if (Changes)
      return;
    Watched = &M;
    reportBegin(Out, M);
    Restraints Counted(M);
    Out.send(event(EventKind::Restraints).number(Counted.Functions).number(Counted.OptNone).number(Counted.NoInline));
    Remarks = &RemarkListener::join(M.getContext(), Out);
    Changes = std::make_unique<Tracker>(M, Out);
  }

  // For code that runs between steps: what it changes is no step's work.
  void doubt() { Changes->doubt(); }

  void sweep() {
    Changes->doubt();
    Changes->checkEverything();
  }

  // These are for after `begin`.
  Tracker &changes() { return *Changes; }
  void watchMachineCode(const MachineModuleInfo &Info) { Machine = std::make_unique<MachineTracker>(*Watched, Info, *Changes); }
  bool hasHeardError() const { return Remarks->HasHeardError; }
  void forgetMachineCode() { Machine.reset(); }

private:
  using Clock = std::chrono::steady_clock;

  // A plugin's pass may change anything, so the whole module is checked around it. That is
  // quadratic, so in a module with more instructions than this it is checked as LLVM's passes are.
  static constexpr size_t SweepLimit = 50000;

  struct PassClass {
    size_t Number = 0;
    bool IsManager = false, IsPlugin = false;
    // It only computes or drops one of LLVM's analyses.
    bool IsInert = false;
  };

  struct Frame {
    // False for a unit that is no part of the module.
    bool IsReported = false;
    // Whether this is a plugin's pass that was given valid IR.
    bool IsVerified = false;
    PassClass Pass;
    UnitKind Kind = UnitKind::Module;
    SmallVector<Symbol *, 2> Unit;
    Clock::time_point Start;

    bool keepsToLoop() const { return Kind == UnitKind::Loop && !Pass.IsManager && !Pass.IsPlugin; }
  };

  void checkAfter(const Frame &Left, bool ClaimsNoChange, const Loop *Survivor) {
    // A manager can change only the module, by erasing dead functions.
    if (Left.Pass.IsManager && Left.Kind != UnitKind::Module)
      return;
    Changes->doubt();
    if (Left.Kind == UnitKind::Module || (Left.Pass.IsPlugin && Changes->instructions() <= SweepLimit))
      Changes->checkEverything();
    else if (Survivor && ClaimsNoChange && Left.keepsToLoop())
      Changes->checkLoop(*Left.Unit.front(), *Survivor);
    else
      Changes->check(Left.Unit, Left.Pass.IsPlugin || !ClaimsNoChange);
  }

  std::string complaintsAboutUnit(const Frame &Pass) const {
    return Pass.Kind == UnitKind::Module ? complaintsAbout(*Watched) : complaintsAbout(Pass.Unit);
  }

  std::string complaintsOutsideUnit(const Frame &Pass) {
    std::vector<Symbol *> Others = Changes->takeTouched();
    erase_if(Others, [&](Symbol *Touched) { return is_contained(Pass.Unit, Touched); });
    return !Others.empty() && Changes->instructions() <= SweepLimit ? complaintsAbout(*Watched) : complaintsAbout(Others);
  }

  void reportBroken(StringRef Complaints) {
    if (Complaints.empty())
      return;
    HasBrokenIR = true;
    Out.send(event(EventKind::Broken).text(Complaints.take_front(4000)));
  }

  void announce(EventKind Kind, StringRef Class, const Subject &Given, bool IsPlugin, Frame &Next) {
    if (Given.Whole)
      begin(*Given.Whole);
    if (!Changes || Given.module() != Watched)
      return;
    ArrayRef<const Function *> Functions = Given.Functions;
    Next.IsReported = true;
    Next.Kind = Given.Kind;
    Next.Pass = classNamed(Class);
    Next.Pass.IsPlugin |= IsPlugin;
    // Whatever has changed up to now is not this pass's work.
    if (OpenSteps > 0)
      Changes->doubt();
    if (Functions.empty() || (Next.Pass.IsPlugin && Changes->instructions() <= SweepLimit))
      Changes->checkEverything();
    Fields Members;
    for (const Function *Member : Functions) {
      Next.Unit.push_back(&Changes->symbolOf(*Member));
      Members.item().number(Next.Unit.back()->Sent.Number);
    }
    if (!Next.Pass.IsManager && !Next.Pass.IsInert && !(Next.keepsToLoop() && Changes->isGlancedAt(*Next.Unit.front())))
      Changes->check(Next.Unit, false);
    checkMachineCode(Next);
    Fields Event = event(Kind);
    Event.number(Next.Pass.Number).number(Next.Kind).list(Members).text(Given.Detail).number(instructionsOf(Next));
    // LLVM heeds optnone only in passes on a function or a loop.
    if (Kind == EventKind::Skip)
      Event.number(Next.Kind != UnitKind::CGSCC && !Functions.empty() && Functions.front()->hasOptNone());
    Out.send(Event);
  }

  void checkMachineCode(const Frame &Pass) {
    if (!Machine)
      return;
    if (Pass.Kind == UnitKind::Module)
      Machine->checkEverything();
    for (const Symbol *Member : Pass.Unit)
      if (const auto *F = dyn_cast_or_null<Function>(Member->global()))
        Machine->check(*F);
  }

  size_t moduleInstructions() const { return Machine ? Machine->instructions() : Changes->instructions(); }

  size_t instructionsOf(const Frame &Pass) const {
    size_t Count = Pass.Kind == UnitKind::Module ? moduleInstructions() : 0;
    for (const Symbol *Member : Pass.Unit)
      Count += Machine ? Machine->instructionsOf(*Member) : Member->Instructions;
    return Count;
  }

  PassClass classNamed(StringRef Name) {
    auto Entry = Classes.try_emplace(Name, PassClass{Classes.size()});
    PassClass &Class = Entry.first->second;
    if (Entry.second) {
      Class.IsManager = isManager(Name);
      // A class's name lies in the library that holds its code.
      Class.IsPlugin = !Class.IsManager && any_of(Settings::get().Plugins, [&](const std::string &Path) {
        void *Entry = entryPointOf(Path);
        return Entry && fileHolding(Entry) == fileHolding(Name.data());
      });
      Class.IsInert = !Class.IsPlugin && (startsWith(Name, "RequireAnalysisPass<") || startsWith(Name, "InvalidateAnalysisPass<"));
      Out.send(event(EventKind::Class).text(Name).number(Class.IsManager));
    }
    return Class;
  }

  Stream &Out;
  const Module *Watched = nullptr;
  RemarkListener *Remarks = nullptr;
  std::unique_ptr<Tracker> Changes;
  std::unique_ptr<MachineTracker> Machine;
  Auditor Audit;
  StringMap<PassClass> Classes;
  std::vector<Frame> Frames;
  // A pass may run passes of its own.
  size_t OpenSteps = 0;
  bool HasBrokenIR = false;
};
} // namespace
