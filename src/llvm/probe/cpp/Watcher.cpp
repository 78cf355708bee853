// The part of the probe that runs for every pass.

#include "steps/Watcher.h"
#include "ir/Digests.h"
#include "ir/Facts.h"
#include "pipeline/Kinds.h"
#include "steps/Audit.h"
#include "steps/Checks.h"
#include "steps/Claims.h"
#include "steps/Printing.h"
#include "steps/Remarks.h"
#include "steps/Validity.h"
#include "support/Libraries.h"
#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/IR/PassManager.h"
#include <chrono>

namespace PASSLENS_NAMESPACE {
// A host such as Julia has a copy of this type's id, to which libLLVM does not bind. The copies' symbols have one name.
inline const Function *functionByTwinId(const Any &IR) {
  static std::atomic<const void *> Twin;
  auto NameOf = [](const void *Id) {
    Dl_info Found = {};
    return StringRef(dladdr(Id, &Found) && Found.dli_sname ? Found.dli_sname : "");
  };
  const void *Id = IR.Storage->id();
  if (Id != Twin && !NameOf(Id).empty() && NameOf(Id) == NameOf(&Any::TypeId<const Function *>::Id))
    Twin = Id;
  return Id == Twin ? static_cast<Any::StorageImpl<const Function *> &>(*IR.Storage).Value : nullptr;
}

inline Subject subjectOf(const Any &IR) {
  if (const auto *F = unitIn<Function>(IR))
    return Subject(*F);
  if (const auto *L = unitIn<Loop>(IR)) {
    Subject Unit(*L);
    Unit.KeptTo = L;
    return Unit;
  }
  if (const auto *M = unitIn<Module>(IR))
    return Subject(*M);
  Subject Members(UnitKind::CGSCC);
  if (const auto *Component = unitIn<LazyCallGraph::SCC>(IR))
    for (const LazyCallGraph::Node &Member : *Component)
      Members.Functions.push_back(&Member.getFunction());
  else if (const auto *F = functionByTwinId(IR))
    return Subject(*F);
  return Members;
}

class StepWatcher final : public Watcher {
public:
  explicit StepWatcher(Stream &Out) : Out(Out), Output(Out) {}

  ~StepWatcher() override {
    if (Remarks)
      Remarks->leave();
    if (HasDigests && Watched)
      reportDigests(Out, *Watched);
  }

  void listen(PassInstrumentationCallbacks &Events, std::shared_ptr<void> Owner, std::function<void()> BeforeFirst) override {
    BeforeFirstPass = std::move(BeforeFirst);
    HasDigests = setting("DIGESTS") != nullptr;
    Events.registerBeforeSkippedPassCallback([this, Owner](StringRef Class, Any IR) {
      Frame Skipped;
      announce(EventKind::Skip, Class, subjectOf(IR), false, Skipped);
    });
    Events.registerBeforeNonSkippedPassCallback([this](StringRef Class, Any IR) { enter(Class, subjectOf(IR), false); });
    auto Leave = [this](const PreservedAnalyses &Preserved) { LatestClaim = &Preserved, leave(Preserved.areAllPreserved(), [] {}); };
    Events.registerAfterPassCallback([Leave](StringRef, Any, const PreservedAnalyses &Preserved) { Leave(Preserved); });
    Events.registerAfterPassInvalidatedCallback([Leave](StringRef, const PreservedAnalyses &Preserved) { Leave(Preserved); });
    if (Settings::get().NoIR)
      return;
    Events.registerBeforeAnalysisCallback([this](StringRef Class, Any) { analysis(EventKind::Computed, Class); });
    Events.registerAnalysisInvalidatedCallback([this](StringRef Class, Any) { analysis(EventKind::Invalidated, Class); });
  }

  void begin(const Module &M) override {
    if (Changes)
      return;
    Watched = &M;
    reportBegin(Out, M);
    if (HasDigests)
      reportDigests(Out, M);
    Changes = std::make_unique<Tracker>(M, Out);
    Remarks = &RemarkFilter::join(new RemarkListener(M.getContext(), Out, *Changes));
    Check = std::make_unique<Checks>(*Changes, Out);
  }

  void enter(StringRef Class, const Subject &Unit, bool IsPlugin) override {
    Output.turnTo(false, false);
    Frame &Entered = Frames.emplace_back();
    announce(EventKind::Enter, Class, Unit, IsPlugin, Entered);
    if (Entered.IsReported && !Entered.Pass.IsManager) {
      ++OpenSteps;
      if (!Entered.Pass.IsInert)
        Changes->doubt();
      // What was broken already is not this pass's fault.
      Entered.IsVerified = Entered.Pass.IsPlugin && complaintsAboutUnit(Entered).empty();
      if (Entered.IsVerified && (Unit.Kind == UnitKind::Function || Unit.Kind == UnitKind::Loop))
        Entered.Claimant = Unit.Functions.front(), Entered.Edges = hashOfEdges(*Entered.Claimant);
      HasBrokenIR |= Entered.Pass.IsPlugin && !Entered.IsVerified;
      // Remarks cost time, so they go with the IR.
      auto KeepsText = [](Symbol *Member) { return Member->Sent.KeepsText; };
      Remarks->IsListening = Entered.Members.empty() ? !Settings::get().NoIR : any_of(Entered.Members, KeepsText);
      Changes->takeTouched();
    }
    listenToInnermostStep();
    if (!Entered.Pass.IsManager)
      Entered.Start = Clock::now();
  }

  void leave(bool ClaimsNoChange, function_ref<void()> AddVersions) override {
    Frame Left = std::move(Frames.back());
    Frames.pop_back();
    const PreservedAnalyses *Claim = std::exchange(LatestClaim, nullptr);
    if (!Left.IsReported)
      return listenToInnermostStep();
    std::chrono::nanoseconds Elapsed(0);
    if (!Left.Pass.IsManager) {
      Elapsed = Clock::now() - Left.Start;
      --OpenSteps;
    }
    Output.turnTo(false, false);
    // This comes first, since broken IR may not even print.
    if (Left.IsVerified)
      reportBroken(complaintsAboutUnit(Left));
    Check->after(Left, ClaimsNoChange);
    if (Left.IsVerified && Left.Kind != UnitKind::Module && !HasBrokenIR)
      reportBroken(complaintsOutsideUnit(Left));
    if (Claim && Left.Claimant)
      checkClaim(Left, *Claim);
    checkMachineCode(Left);
    AddVersions();
    Fields Event = event(EventKind::Leave);
    Event.number(Elapsed.count()).number(ClaimsNoChange);
    Out.send(Event.number(instructionsOf(Left)).number(moduleInstructions()));
    if (Settings::get().Audit && !Left.Pass.IsManager && !Left.Pass.IsInert)
      Audit.report(Out, *Watched, Machine ? &*Machine : nullptr, Changes->writer());
    if (Frames.empty())
      Check->passMilestone();
    listenToInnermostStep();
  }

  RecordedIR &recorded() override { return *Changes; }
  bool hasHeardError() const override { return Remarks->HasHeardError; }
  void doubt() override { Changes->doubt(); }

  void sweep() override {
    Check->sweep();
    Check->passMilestone();
  }

private:
  using Clock = std::chrono::steady_clock;

  struct Frame : Visit {
    // False for a unit that is no part of the module.
    bool IsReported = false;
    // Whether this is a plugin's pass that was given valid IR.
    bool IsVerified = false;
    // The function whose analyses such a pass may claim to preserve, and its CFG before the pass.
    const Function *Claimant = nullptr;
    size_t Edges = 0;
    Clock::time_point Start;
  };

  void checkClaim(const Frame &Left, const PreservedAnalyses &Claim) {
    if (HasBrokenIR || HasStaleAnalysis || hashOfEdges(*Left.Claimant) == Left.Edges)
      return;
    StringRef Stale = staleAnalysis(const_cast<Function &>(*Left.Claimant), Claim, Analyses);
    if ((HasStaleAnalysis = !Stale.empty()))
      Out.send(event(EventKind::Stale).text(Stale));
  }

  void listenToInnermostStep() {
    auto Step = find_if(reverse(Frames), [](const Frame &Each) { return Each.IsReported && !Each.Pass.IsManager; });
    Output.turnTo(Step != Frames.rend(), Step != Frames.rend() && Step->Pass.IsPlugin);
  }

  void analysis(EventKind Kind, StringRef Class) {
    if (Remarks && Remarks->IsListening)
      Out.send(event(Kind).number(classNamed(Class).Number));
  }

  std::string complaintsAboutUnit(const Frame &Pass) const {
    return Pass.Kind == UnitKind::Module ? complaintsAbout(*Watched) : complaintsAbout(Pass.Members);
  }

  std::string complaintsOutsideUnit(const Frame &Pass) {
    std::vector<Symbol *> Others = Changes->takeTouched();
    erase_if(Others, [&](Symbol *Touched) { return is_contained(Pass.Members, Touched); });
    return !Others.empty() && Pass.Checked == Visit::Everything ? complaintsAbout(*Watched) : complaintsAbout(Others);
  }

  void reportBroken(StringRef Complaints) {
    if (Complaints.empty())
      return;
    HasBrokenIR = true;
    Out.send(event(EventKind::Broken).text(Complaints.take_front(4000)));
  }

  void announce(EventKind Kind, StringRef Class, const Subject &Given, bool IsPlugin, Frame &Next) {
    if (BeforeFirstPass)
      std::exchange(BeforeFirstPass, nullptr)();
    if (Given.Whole)
      begin(*Given.Whole);
    if (!Changes || Given.module() != Watched)
      return;
    ArrayRef<const Function *> Functions = Given.Functions;
    Next.IsReported = true;
    Next.Kind = Given.Kind;
    Next.Pass = classNamed(Class);
    Next.Pass.IsPlugin |= IsPlugin;
    if (OpenSteps > 0)
      Changes->doubt();
    Check->before(Next, Functions, Given.KeptTo);
    checkMachineCode(Next);
    Fields Members;
    for (const Symbol *Member : Next.Members)
      Members.item().number(Member->Sent.Number);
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
    for (const Symbol *Member : Pass.Members)
      if (const auto *F = dyn_cast_or_null<Function>(Member->global()))
        Machine->check(*F);
  }

  size_t moduleInstructions() const { return Machine ? Machine->instructions() : Changes->instructions(); }

  size_t instructionsOf(const Frame &Pass) const {
    size_t Count = Pass.Kind == UnitKind::Module ? moduleInstructions() : 0;
    for (const Symbol *Member : Pass.Members)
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
  Printing Output;
  std::function<void()> BeforeFirstPass;
  const Module *Watched = nullptr;
  RemarkFilter *Remarks = nullptr;
  std::unique_ptr<Tracker> Changes;
  std::unique_ptr<Checks> Check;
  Auditor Audit;
  StringMap<PassClass> Classes;
  std::vector<Frame> Frames;
  // A pass may run passes of its own.
  size_t OpenSteps = 0;
  // That of the pass that is being left, if the new pass manager runs it.
  const PreservedAnalyses *LatestClaim = nullptr;
  // Only for a host whose module outlasts its pipeline.
  bool HasDigests = false;
  // What follows the first fault may be its consequence.
  bool HasBrokenIR = false, HasStaleAnalysis = false;
};

std::unique_ptr<Watcher> Watcher::make(Stream &Out) { return std::make_unique<StepWatcher>(Out); }
} // namespace
