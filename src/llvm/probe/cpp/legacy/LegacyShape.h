// Reports a legacy pass manager's tree, with the sites and owners that were noted while it was filled.
#pragma once

#include "../pipeline/Kinds.h"
#include "LegacyPasses.h"
#include <optional>

namespace PASSLENS_NAMESPACE {
// Whoever watches passes being added says here where each came from.
class Placements {
public:
  struct Owner {
    // An index into the registrants of the stream's Registry event.
    size_t Registrant;
    // A plugin's passes are verified, and trusted less.
    bool IsPlugin = false;
  };

  struct Site {
    std::string Name;
    // How many passes had been noted when it opened.
    size_t Position;
    bool IsEmpty = true;
  };

  struct Place {
    AnalysisID ID = nullptr;
    size_t Position = 0;
    std::optional<size_t> Site;
    std::optional<Owner> AddedBy;
  };

  void openSite(StringRef Name) {
    Open = Sites.size();
    Sites.push_back({Name.str(), Noted});
  }

  void closeSite() { Open.reset(); }
  bool isInSite() const { return Open.has_value(); }

  // For every pass, LLVM's own too, just before the manager gets it: it may delete an analysis at once.
  void note(const Pass &Added, std::optional<Owner> AddedBy = std::nullopt) {
    Places[&Added] = {Added.getPassID(), Noted++, Open, AddedBy};
  }

  // Null for a pass that the manager added by itself, because another requires it.
  const Place *find(const Pass &Leaf) const {
    auto Found = Places.find(&Leaf);
    return Found != Places.end() && Found->second.ID == Leaf.getPassID() ? &Found->second : nullptr;
  }

  std::vector<Site> Sites;

private:
  DenseMap<const Pass *, Place> Places;
  std::optional<size_t> Open;
  size_t Noted = 0;
};

// A site whose passes the manager has put into different managers shows once in each.
class LegacyShape {
public:
  LegacyShape(Placements &Placed, PMTopLevelManager &Top) : Placed(Placed) {
    for (Pass *Leaf : leavesOf(Top))
      if (!isAnalysis(*Leaf))
        Steps.push_back(Leaf);
    assignSites();
    for (PMDataManager *Manager : Top.PassManagers)
      if (Manager->getPassManagerType() == PMT_ModulePassManager)
        contents(Manager->PassVector, UnitKind::Module, std::nullopt);
      else
        contents(Manager->getAsPass(), UnitKind::Module, std::nullopt);
    emptySitesUpTo(SIZE_MAX, UnitKind::Module);
    Placed.Sites.clear();
  }

  Fields Nodes;
  // The passes among the nodes.
  std::vector<Pass *> Steps;

private:
  using SiteIndex = std::optional<size_t>;

  // What the manager added between two passes of a site lies in that site.
  void assignSites() {
    SiteIndex Previous;
    std::vector<Pass *> Between;
    for (Pass *Step : Steps) {
      Between.push_back(Step);
      const Placements::Place *Place = Placed.find(*Step);
      if (!Place)
        continue;
      SiteIndex Site = Place->Site && *Place->Site < Placed.Sites.size() ? Place->Site : std::nullopt;
      for (Pass *Member : Between) {
        SiteOf[Member] = Member == Step || Site == Previous ? Site : std::nullopt;
        PositionOf[Member] = Place->Position;
      }
      if (Site)
        Placed.Sites[*Site].IsEmpty = false;
      Previous = Site;
      Between.clear();
    }
  }

  std::vector<Pass *> stepsIn(Pass &Member) const {
    std::vector<Pass *> Inside;
    auto Add = [&](Pass &Leaf) {
      if (is_contained(Steps, &Leaf))
        Inside.push_back(&Leaf);
    };
    Member.getAsPMDataManager() ? forEachLeaf(*Member.getAsPMDataManager(), Add) : Add(Member);
    return Inside;
  }

  void contents(ArrayRef<Pass *> Members, UnitKind Unit, SiteIndex Around) {
    SiteIndex Open = Around;
    for (Pass *Member : Members) {
      std::vector<Pass *> Inside = stepsIn(*Member);
      if (Inside.empty())
        continue;
      SiteIndex Site = SiteOf.lookup(Inside.front());
      if (any_of(Inside, [&](Pass *Step) { return SiteOf.lookup(Step) != Site; }))
        Site.reset();
      if (Open && Open != Site)
        close();
      emptySitesUpTo(PositionOf.lookup(Inside.front()), Unit);
      if (Site && Open != Site)
        openSite(*Site, Member->getAsPMDataManager() ? Unit : unitOf(*Member));
      Open = Site;
      Member->getAsPMDataManager() ? manager(*Member, Site) : pass(*Member);
    }
    if (Open != Around)
      close();
  }

  void manager(Pass &Manager, SiteIndex Around) {
    PassManagerType Type = Manager.getAsPMDataManager()->getPassManagerType();
    auto [Name, Unit] = Type == PMT_CallGraphPassManager ? std::pair("cgscc", UnitKind::CGSCC)
                        : Type == PMT_LoopPassManager    ? std::pair("loop", UnitKind::Loop)
                        : Type == PMT_RegionPassManager  ? std::pair("region", UnitKind::Function)
                                                         : std::pair("function", UnitKind::Function);
    Nodes.item().number(ShapeKind::Manager).text(Manager.getPassName()).text(Name).number(Unit);
    contents(Manager.getAsPMDataManager()->PassVector, Unit, Around);
    close();
  }

  void pass(Pass &Step) {
    const Placements::Place *Place = Placed.find(Step);
    bool IsOwned = Place && Place->AddedBy;
    if (IsOwned)
      Nodes.item().number(ShapeKind::Owner).text("").number(Place->AddedBy->Registrant);
    const PassInfo *Info = Pass::lookupPassInfo(Step.getPassID());
    Nodes.item().number(ShapeKind::Pass).text(Step.getPassName()).text(Info ? Info->getPassArgument() : "").number(unitOf(Step));
    if (IsOwned)
      close();
  }

  void emptySitesUpTo(size_t Position, UnitKind Unit) {
    for (; NextSite < Placed.Sites.size() && Placed.Sites[NextSite].Position <= Position; ++NextSite)
      if (Placed.Sites[NextSite].IsEmpty) {
        openSite(NextSite, Unit);
        close();
      }
  }

  void openSite(size_t Site, UnitKind Unit) { Nodes.item().number(ShapeKind::Site).text(Placed.Sites[Site].Name).number(Unit); }
  void close() { Nodes.item().number(ShapeKind::Close); }

  Placements &Placed;
  DenseMap<const Pass *, SiteIndex> SiteOf;
  DenseMap<const Pass *, size_t> PositionOf;
  size_t NextSite = 0;
};
} // namespace
