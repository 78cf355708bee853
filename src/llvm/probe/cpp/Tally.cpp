// The part of the light probe that runs for every pass. It only counts, and reads the module at both ends.

#include "light/Tally.h"
#include "ir/Digests.h"
#include "ir/Facts.h"
#include "light/Outline.h"
#include "pipeline/Kinds.h"
#include "steps/RemarkFilter.h"
#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/IR/PassManager.h"
#include <chrono>

namespace PASSLENS_NAMESPACE {
// Sends as much of a remark as its verdict needs.
class VerdictListener final : public RemarkFilter {
public:
  using RemarkFilter::RemarkFilter;

private:
  void report(const DiagnosticInfoOptimizationBase &Remark, Fields &Event) override {
    Fields Arguments;
    for (const auto &Each : Remark.getArgs())
      if (Each.Key == "Callee")
        Arguments.item().text(Each.Key).text(Each.Val).text("");
    Event.text("").text("").number(false).number(false).text("").list(Arguments).number(false);
  }
};

class Tally {
public:
  explicit Tally(std::function<void(Stream &)> BeforeFirstPass) : BeforeFirstPass(std::move(BeforeFirstPass)) {}

  ~Tally() {
    if (!Watched)
      return;
    Remarks->leave();
    for (const Function &F : *Watched)
      if (!F.empty())
        figuresOf(F);
    for (const auto *Entry : Order) {
      const Function *F = Watched->getFunction(Entry->getKey());
      Fields Event = event(EventKind::Outcome);
      Event.text(Entry->getKey()).number(Entry->second.Nanoseconds).number(Entry->second.InstructionsBefore);
      Out->send(Event.number(F ? sizeOf(*F) : 0).text(F && !F->empty() ? outlineOf(*F) : ""));
    }
    reportDigests(*Out, *Watched);
    Out->send(event(EventKind::Totals).text(Watched->getSourceFileName()).number(Steps).number(Nanoseconds));
    Out->send(event(EventKind::End));
  }

  void skip(StringRef Name) { Steps += !classNamed(Name).IsManager; }

  void enter(StringRef Name, const Any &IR) {
    if (const auto *M = Out ? nullptr : unitIn<Module>(IR))
      begin(*M);
    PassClass Class = classNamed(Name);
    Frame &Entered = Frames.emplace_back();
    Entered.IsStep = Watched && !Class.IsManager;
    if (Entered.IsStep) {
      if (const auto *F = unitIn<Function>(IR))
        Entered.Members.push_back(&figuresOf(*F));
      else if (const auto *L = unitIn<Loop>(IR))
        Entered.Members.push_back(&figuresOf(*L->getHeader()->getParent()));
      else if (const auto *Component = unitIn<LazyCallGraph::SCC>(IR))
        for (const LazyCallGraph::Node &Member : *Component)
          Entered.Members.push_back(&figuresOf(Member.getFunction()));
      Remarks->IsListening = Class.GivesVerdicts;
      Entered.Start = Clock::now();
    }
  }

  void leave() {
    const Frame &Left = Frames.back();
    if (Left.IsStep) {
      uint64_t Elapsed = std::chrono::nanoseconds(Clock::now() - Left.Start).count();
      ++Steps, Nanoseconds += Elapsed;
      for (Figures *Member : Left.Members)
        Member->Nanoseconds += Elapsed / Left.Members.size();
      Remarks->IsListening = false;
    }
    Frames.pop_back();
  }

private:
  using Clock = std::chrono::steady_clock;

  struct Figures {
    uint64_t Nanoseconds = 0;
    size_t InstructionsBefore = 0;
  };

  struct PassClass {
    bool IsManager, GivesVerdicts;
  };

  struct Frame {
    bool IsStep;
    SmallVector<Figures *, 2> Members;
    Clock::time_point Start;
  };

  static size_t sizeOf(const Function &F) {
    size_t Size = 0;
    for (const BasicBlock &Block : F)
      Size += Block.size();
    return Size;
  }

  void begin(const Module &M) {
    Out = std::make_unique<Stream>();
    if (!Out->isOpen())
      return;
    Watched = &M;
    Out->claimCrashes();
    BeforeFirstPass(*Out);
    reportBegin(*Out, M);
    SmallVector<char, 0> Bitcode;
    if (setting("KEEP_INPUT")) {
      // A symbol table would have the module's assembly parsed.
      BitcodeWriter Writer(Bitcode);
      Writer.writeModule(M, /*ShouldPreserveUseListOrder=*/true);
      Writer.writeStrtab();
    }
    Out->send(event(EventKind::Input).blob(StringRef(Bitcode.data(), Bitcode.size())));
    reportDigests(*Out, M);
    for (const Function &F : M)
      if (!F.empty())
        figuresOf(F).InstructionsBefore = sizeOf(F);
    Remarks = &RemarkFilter::join(new VerdictListener(M.getContext(), *Out));
  }

  // By name, since a new function often has a deleted one's address.
  Figures &figuresOf(const Function &F) {
    if (!Last || Last->getKey() != F.getName()) {
      auto [Entry, IsNew] = Functions.try_emplace(F.getName());
      Last = &*Entry;
      if (IsNew)
        Order.push_back(Last);
    }
    return Last->second;
  }

  PassClass classNamed(StringRef Name) {
    auto [Entry, IsNew] = Classes.try_emplace(Name.data());
    if (IsNew)
      Entry->second = {isManager(Name), Name.contains("Inliner") || Name.contains("Vectorize")};
    return Entry->second;
  }

  std::function<void(Stream &)> BeforeFirstPass;
  std::unique_ptr<Stream> Out;
  const Module *Watched = nullptr;
  RemarkFilter *Remarks = nullptr;
  DenseMap<const char *, PassClass> Classes;
  StringMap<Figures> Functions;
  std::vector<const StringMapEntry<Figures> *> Order;
  StringMapEntry<Figures> *Last = nullptr;
  std::vector<Frame> Frames;
  uint64_t Steps = 0, Nanoseconds = 0;
};

void tallyPasses(PassInstrumentationCallbacks &Events, std::function<void(Stream &)> BeforeFirstPass) {
  auto Counts = std::make_shared<Tally>(std::move(BeforeFirstPass));
  Events.registerBeforeSkippedPassCallback([Counts](StringRef Class, Any) { Counts->skip(Class); });
  Events.registerBeforeNonSkippedPassCallback([Counts](StringRef Class, Any IR) { Counts->enter(Class, IR); });
  Events.registerAfterPassCallback([Counts](StringRef, Any, const PreservedAnalyses &) { Counts->leave(); });
  Events.registerAfterPassInvalidatedCallback([Counts](StringRef, const PreservedAnalyses &) { Counts->leave(); });
}
} // namespace
