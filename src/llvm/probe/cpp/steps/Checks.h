// Decides how much of the module to check before and after a step.
//
// Checking all that a pass could change would be quadratic for a plugin's function pass, and for loop passes in a huge
// function. Past a budget they get narrow checks. What those miss turns up between later steps, and leads to a second run.
#pragma once

#include "../ir/Tracker.h"
#include "SecondRun.h"

namespace PASSLENS_NAMESPACE {
struct PassClass {
  size_t Number = 0;
  bool IsManager = false, IsPlugin = false;
  // It only computes or drops one of LLVM's analyses.
  bool IsInert = false;
};

// A pass or a manager, and what it runs on.
struct Visit {
  enum Reach { Unit, Everything, Suspects, LoopIfUnchanged, Loop };

  PassClass Pass;
  UnitKind Kind = UnitKind::Module;
  SmallVector<Symbol *, 2> Members;
  Reach Checked = Unit;
};

class Checks {
public:
  Checks(Tracker &Changes, Stream &Out) : Changes(Changes), Again(Out) {}

  // Whatever has changed up to now is not the pass's work.
  void before(Visit &Next, ArrayRef<const Function *> Functions, const Loop *L) {
    betweenSteps([&] {
      Next.Checked = Functions.empty() ? Visit::Everything : Next.Pass.IsPlugin ? reachOfPlugin() : Visit::Unit;
      checkBeyondUnit(Next);
      for (const Function *Member : Functions)
        Next.Members.push_back(&Changes.symbolOf(*Member));
      if (Next.Pass.IsManager || Next.Pass.IsInert || (L && !Next.Pass.IsPlugin && checkBeforeLoop(Next, *L)))
        return;
      Changes.check(Next.Members, HasTrustedPlugin);
      forgetNarrowChecks(Next);
    });
  }

  void after(const Visit &Left, bool ClaimsNoChange) {
    // A manager can change only the module, by erasing dead functions.
    if (Left.Pass.IsInert || (Left.Pass.IsManager && Left.Kind != UnitKind::Module))
      return;
    if (Left.Pass.IsManager)
      return sweep();
    Changes.doubt();
    if (Left.Checked == Visit::Loop)
      return checkAroundLoop(*Left.Members.front());
    if (Left.Checked == Visit::LoopIfUnchanged && ClaimsNoChange && Changes.isAsSentAroundLoop(*Left.Members.front()))
      return;
    checkBeyondUnit(Left);
    Changes.check(Left.Members, Left.Pass.IsPlugin || !ClaimsNoChange);
    HasTrustedPlugin |= Left.Pass.IsPlugin && Left.Checked != Visit::Everything;
    if (Left.Checked == Visit::LoopIfUnchanged && Left.Members.front()->Instructions > HugeFunction)
      SpentOnLoops += Left.Members.front()->Instructions;
  }

  void sweep() {
    Changes.doubt();
    betweenSteps([&] { checkEverything(); });
  }

  void passMilestone() { Again.passMilestone(); }

private:
  // In instructions.
  static constexpr size_t LargeFunction = 200, HugeFunction = 1000;
  // In hashes, for plugins and for loops each. It takes some hundredths of a second.
  static constexpr size_t Budget = 400000;
  // Hashing a module so often takes a part of the time that optimising it does.
  static constexpr size_t ModulesForLoops = 60;

  template <typename Check> void betweenSteps(Check Look) {
    bool IsLate = HasTrustedPlugin || !NarrowlyChecked.empty();
    size_t TableChanges = Changes.tableChanges();
    Changes.takeTouched();
    Look();
    if (!IsLate)
      return;
    for (const Symbol *Touched : Changes.takeTouched())
      Again.suspect(Touched->Name);
    if (Changes.tableChanges() != TableChanges)
      Again.suspect("");
  }

  Visit::Reach reachOfPlugin() {
    if (SpentOnPlugins + Changes.size() <= Budget || !Again.prepare() || (Again.isThisProcess() && Again.suspectsEverything())) {
      SpentOnPlugins += 2 * Changes.size();
      return Visit::Everything;
    }
    return Again.isThisProcess() ? Visit::Suspects : Visit::Unit;
  }

  void checkBeyondUnit(const Visit &Step) {
    if (Step.Checked == Visit::Everything)
      checkEverything();
    else if (Step.Checked == Visit::Suspects)
      for (const auto &Suspect : Again.suspects())
        Changes.checkNamed(Suspect.getKey());
  }

  void checkEverything() {
    Changes.checkEverything();
    HasTrustedPlugin = false;
    NarrowlyChecked.clear();
  }

  void forgetNarrowChecks(const Visit &Whole) {
    for (const Symbol *Member : Whole.Members)
      NarrowlyChecked.erase(Member);
  }

  // Returns whether it has checked all that is needed.
  bool checkBeforeLoop(Visit &Next, const Loop &L) {
    Symbol &Owner = *Next.Members.front();
    bool IsNarrow = NarrowlyChecked.count(&Owner), MayBeNarrow = mayCheckNarrowly(Owner);
    if (IsNarrow && MayBeNarrow && Changes.findSurroundings(Owner, L, true) && Changes.isAsSentAroundLoop(Owner))
      return Next.Checked = Visit::Loop, true;
    if (IsNarrow || !Changes.isGlancedAt(Owner))
      Changes.check(&Owner, HasTrustedPlugin);
    forgetNarrowChecks(Next);
    if (Owner.Instructions > LargeFunction && Changes.findSurroundings(Owner, L, MayBeNarrow))
      Next.Checked = MayBeNarrow ? Visit::Loop : Visit::LoopIfUnchanged;
    return true;
  }

  bool mayCheckNarrowly(const Symbol &Owner) {
    bool IsCostly = Owner.Instructions > HugeFunction && SpentOnLoops > std::max(Budget, ModulesForLoops * Changes.instructions());
    return IsCostly && Again.prepare() && !(Again.isThisProcess() && Again.suspects().count(Owner.Name));
  }

  void checkAroundLoop(Symbol &Owner) {
    if (Changes.checkAroundLoop(Owner))
      NarrowlyChecked.insert(&Owner);
    // The whole function's changes may hold some of earlier steps.
    else if (NarrowlyChecked.erase(&Owner))
      Again.suspect(Owner.Name);
  }

  Tracker &Changes;
  SecondRun Again;
  size_t SpentOnPlugins = 0, SpentOnLoops = 0;
  // Whether a plugin's pass has run since the whole module was last checked.
  bool HasTrustedPlugin = false;
  // The functions in which a change may have been missed.
  SmallPtrSet<const Symbol *, 4> NarrowlyChecked;
};
} // namespace
