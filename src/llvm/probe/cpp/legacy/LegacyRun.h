// Watches an optimiser that uses the legacy pass manager, which loads the probe with -load.
//
// opt runs a manager of function passes and then one of module passes. They make one run.
#pragma once

#include "../support/Compat.h"
#if PASSLENS_LEGACY_OPTIMISER
#include "LegacyRegistrants.h"
#include "LegacyWatcher.h"
#include <map>

namespace PASSLENS_NAMESPACE {
class LegacyRun {
public:
  static bool prepare() {
    std::vector<std::string> Plugins = settingList("LEGACY");
    if (Plugins.empty() || !Settings::get().Streams)
      return false;
    // The host unloads its libraries before it destroys the extensions that the probe adds.
    dlopen(libraryAt(&Owners).dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    Owners = new LegacyRegistrants(Plugins, {open, endTurn});
    // A list of passes has no extension point, so opt is asked for this one.
    PassRegistry::getPassRegistry()->registerPass(*new PassInfo("passlens probe", "passlens-probe", &Bookends::ID, bookends, false, false));
    return true;
  }

private:
  struct Filling {
    Placements Placed;
    bool HasStarted = false;
  };

  // ThinLTO fills and runs a manager for each module, on a thread of its choice.
  static std::unique_ptr<LegacyRun> &slot() {
    static thread_local auto &OfThisThread = *new std::unique_ptr<LegacyRun>;
    return OfThisThread;
  }

  static LegacyRun &current() { return *(slot() ? slot() : slot() = std::make_unique<LegacyRun>()); }

  static Pass *bookends() {
    auto IsLast = std::make_shared<bool>();
    auto Start = [IsLast](PMTopLevelManager &Top, Module &M) {
      *IsLast = Top.PassManagers.front()->getPassManagerType() == PMT_ModulePassManager;
      current().start(Top, M);
    };
    return new Bookends(Start, [IsLast] {
      // opt's manager has two of these passes, and the first has ended the run.
      if (slot())
        slot()->finish(*IsLast);
    });
  }

  PMTopLevelManager &topOf(legacy::PassManagerBase &Manager) {
    PMTopLevelManager *&Top = Tops[&Manager];
    if (!Top) {
      Pass *Added = bookends();
      Manager.add(Added);
      Top = Added->getResolver()->getPMDataManager().getTopLevelManager();
    }
    return *Top;
  }

  static void open(legacy::PassManagerBase &Manager, StringRef Point) {
    current().noteNew(current().topOf(Manager), std::nullopt).openSite(Point);
  }

  static void endTurn(legacy::PassManagerBase &Manager, size_t Registrant) {
    Placements &Placed = current().noteNew(current().topOf(Manager), Registrant);
    if (Registrant == TargetRegistrant)
      Placed.closeSite();
  }

  // The passes that the manager has gained are the registrant's, but for those that they only require.
  Placements &noteNew(PMTopLevelManager &Top, std::optional<size_t> Registrant) {
    Placements &Placed = Managers[&Top].Placed;
    std::vector<Pass *> New = leavesOf(Top);
    erase_if(New, [&](Pass *Leaf) { return Placed.find(*Leaf); });
    for (size_t Index = 0; Index < New.size(); ++Index) {
      auto Requires = [&](Pass *Later) { return is_contained(Top.findAnalysisUsage(Later)->getRequiredSet(), New[Index]->getPassID()); };
      bool IsAskedFor = Registrant && none_of(ArrayRef<Pass *>(New).drop_front(Index + 1), Requires);
      std::optional<size_t> Owner = IsAskedFor ? Registrant : Owners->pluginHolding(New[Index]->getPassID());
      Placed.note(*New[Index], Owner ? std::optional(Placements::Owner{*Owner, Owners->isPlugin(*Owner)}) : std::nullopt);
    }
    return Placed;
  }

  void start(PMTopLevelManager &Top, Module &M) {
    if (std::exchange(Managers[&Top].HasStarted, true) || !Out.isOpen())
      return;
    if (!Legacy) {
      Owners->report(Out, M);
      for (const std::string &Text : Settings::get().Shapes)
        Out.send(event(EventKind::Shape).text(Text).number(true).text("").list({}));
      Legacy = std::make_unique<LegacyWatcher>(Out);
      Legacy->Passes->begin(M);
    }
    Legacy->start(Top, M, noteNew(Top, std::nullopt));
    if (setting("LEGACY_IDLE"))
      idle(Top);
  }

  // Only the shape is wanted. The managers need their analyses, and the host its output.
  static void idle(PMTopLevelManager &Top) {
    for (Pass *Leaf : leavesOf(Top))
      if (!Top.findAnalysisUsage(Leaf)->getPreservesAll() || Owners->pluginHolding(Leaf->getPassID()))
        Interceptor::take(*Leaf, [](Subject, function_ref<bool()>) { return false; });
  }

  void finish(bool IsLast) {
    if (Legacy)
      Legacy->finish();
    if (!IsLast)
      return;
    Legacy.reset();
    Out.send(event(EventKind::End));
    slot().reset();
  }

  static inline LegacyRegistrants *Owners = nullptr;
  Stream Out;
  std::unique_ptr<LegacyWatcher> Legacy;
  std::map<legacy::PassManagerBase *, PMTopLevelManager *> Tops;
  std::map<PMTopLevelManager *, Filling> Managers;
};

const bool WatchesLegacyOptimiser = LegacyRun::prepare();
} // namespace
#endif
