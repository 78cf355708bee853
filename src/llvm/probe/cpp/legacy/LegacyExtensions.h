// Sees PassManagerBuilder call its extensions, and knows who registered each.
//
// At a point, the global extensions run in the order of their list, and then the builder's own,
// which are the target's. Marks that add no pass stand between the registrants' stretches.
#pragma once

#include "../pipeline/Kinds.h"
#include "../support/Libraries.h"
#include "../support/Stream.h"
#if PASSLENS_LEGACY_POINTS
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Transforms/IPO/PassManagerBuilder.h"
#endif

namespace PASSLENS_NAMESPACE {
// In the order of PassManagerBuilder::ExtensionPointTy.
constexpr const char *LegacyPoints[] = {
    "early-as-possible", "module-optimizer-early", "loop-optimizer-end", "scalar-optimizer-late", "optimizer-last",
    "vectorizer-start", "enabled-on-opt-level0", "peephole", "late-loop-optimizations", "cgscc-optimizer-late",
    "full-link-time-optimization-early", "full-link-time-optimization-last"};

struct SiteListener {
  void (*Open)(legacy::PassManagerBase &, StringRef Point);
  // The registrant with this index has had its turn. The target's comes last, and closes the site.
  void (*EndTurn)(legacy::PassManagerBase &, size_t Registrant);
};

constexpr size_t TargetRegistrant = 0;

#if PASSLENS_LEGACY_POINTS
class LegacyExtensions {
public:
  explicit LegacyExtensions(SiteListener Listener) : Listener(Listener) {
    size_t Statics = list().size();
    for (size_t Index = 0; Index < std::size(LegacyPoints); ++Index)
      PassManagerBuilder::addGlobalExtension(Point(Index), [=](const PassManagerBuilder &Builder, legacy::PassManagerBase &Manager) {
        markEnd(const_cast<PassManagerBuilder &>(Builder), Listener);
        Listener.Open(Manager, LegacyPoints[Index]);
      });
    // These marks must precede the static plugins' extensions.
    MutableArrayRef<Entry> All = list();
    std::rotate(All.begin(), All.begin() + Statics, All.end());
    Seen = All.size() - Statics;
  }

  // All that was registered since the last call is this registrant's. Returns its points.
  std::vector<StringRef> attributeTo(size_t Registrant) {
    std::vector<StringRef> Points;
    for (const Entry &Extension : list().drop_front(Seen))
      if (size_t Index = std::get<0>(Extension); Index < std::size(LegacyPoints) && !is_contained(Points, LegacyPoints[Index]))
        Points.push_back(LegacyPoints[Index]);
    for (size_t Index = 0; Index < std::size(LegacyPoints); ++Index)
      PassManagerBuilder::addGlobalExtension(Point(Index), [Registrant, EndTurn = Listener.EndTurn](auto &, auto &Manager) { EndTurn(Manager, Registrant); });
    Seen = list().size();
    return Points;
  }

private:
  using Point = PassManagerBuilder::ExtensionPointTy;
  using Entry = std::tuple<Point, PassManagerBuilder::ExtensionFn, PassManagerBuilder::GlobalExtensionID>;
  // No pipeline has this point.
  static constexpr Point Unused = Point(15);

  // LLVM does not export its list, but a small function object lies inside its entry. Entries are
  // numbered from 0, and none is removed before the process ends, so the number gives the start.
  static MutableArrayRef<Entry> list() {
    static char *Called;
    struct Locator {
      void operator()(const PassManagerBuilder &, legacy::PassManagerBase &) { Called = reinterpret_cast<char *>(this); }
    };
    PassManagerBuilder Builder;
    legacy::PassManager Manager;
    Entry Sample(Unused, Locator(), 0);
    std::get<1>(Sample)(Builder, Manager);
    ptrdiff_t Offset = Called - reinterpret_cast<char *>(&Sample);
    size_t Count = PassManagerBuilder::addGlobalExtension(Unused, Locator()) + 1;
    // This calls the earlier locators too, and the new one last.
    Builder.addExtensionsToPM(Unused, Manager);
    return {reinterpret_cast<Entry *>(Called - Offset) + 1 - Count, Count};
  }

  static void markEnd(PassManagerBuilder &Builder, SiteListener Listener) {
    if (!Builder.Extensions.empty() && Builder.Extensions.back().first == Unused)
      return;
    for (size_t Index = 0; Index < std::size(LegacyPoints); ++Index)
      Builder.addExtension(Point(Index), [=](auto &, auto &Manager) { Listener.EndTurn(Manager, TargetRegistrant); });
    Builder.addExtension(Unused, nullptr);
  }

  SiteListener Listener;
  // The entries up to here are marks, or have their registrant.
  size_t Seen = 0;
};
#else
struct LegacyExtensions {
  explicit LegacyExtensions(SiteListener) {}
  std::vector<StringRef> attributeTo(size_t) { return {}; }
};
#endif
} // namespace
