// Decides which pipelines' shapes a builder reports, and takes them in forks.
#pragma once

#include "../support/Fork.h"
#include "Offers.h"
#include "Shape.h"

namespace PASSLENS_NAMESPACE {
// A ScratchBuilder is made only in these forks, and is none of the host's.
inline bool IsTakingShapes = false;

class Shapes {
public:
  Shapes(PassBuilder &Builder, std::vector<WantedShape> Wanted) : Builder(Builder), Wanted(std::move(Wanted)) {}

  // The first pipeline that the host builds counts, unless passlens has named some.
  void hostBuilds(WantedShape Pipeline) {
    if (Wanted.empty())
      Wanted.push_back(std::move(Pipeline));
  }

  // Each extension point's first callback is the one that may have led here.
  void report(Stream &Out, ArrayRef<Census> Marks) {
    if (std::exchange(HasReported, true))
      return;
    // Without a shape the passes show as they run, and they still need their names.
    if (Settings::get().IsPreloaded)
      hostBuilds({});
    // A fork of a large compiler is slow, and its modules all get the same few pipelines.
    bool MayRepeat = Settings::get().HasSameShapes && Settings::get().Plugins.empty();
    if (!MayRepeat)
      return (void)take(Out, Marks);
    static std::mutex Lock;
    static auto &Taken = *new StringMap<std::string>;
    std::unique_lock<std::mutex> Guard(Lock);
    std::string Key = key(), Events = Taken.lookup(Key);
    Guard.unlock();
    if (!Events.empty())
      return Out.repeat(Events);
    if (!take(Out, Marks))
      return;
    Guard.lock();
    Taken[Key] = Out.allSent();
  }

private:
  std::string key() const {
    std::string Key = Builder.TM ? Builder.TM->getTargetTriple().str() : "";
    for (const WantedShape &Each : Wanted)
      Key += " " + Each.Text;
    for (size_t Count : takeCensus(Builder))
      Key += " " + std::to_string(Count);
    return Key;
  }

  // Returns whether every fork did its work.
  bool take(Stream &Out, ArrayRef<Census> Marks) {
    bool IsWhole = true;
    for (const WantedShape &Each : Wanted)
      IsWhole &= inFork("a pipeline's sites and origins", [&] {
        removeHooks();
        Registrants Owners(Builder, Marks);
        PassNames Names(Builder);
        if (&Each == &Wanted.front()) {
          Owners.report(Out);
          Names.report(Out);
        }
        markCallbacks(Builder, Owners);
        ShapeReport(Names).send(Out, Builder, Each);
      });
    if (!Wanted.empty() && !Settings::get().Plugins.empty())
      IsWhole &= inFork("the names of the plugins' passes", [&] {
        removeHooks();
        reportOffers(Out, Builder, Registrants(Builder, Marks));
      });
    return IsWhole;
  }

  // This may erase the hook that led here, to which a fork never returns.
  void removeHooks() {
    IsTakingShapes = true;
    forEachExtensionPoint(Builder, [](StringRef, auto &Callbacks) { Callbacks.erase(Callbacks.begin()); });
  }

  PassBuilder &Builder;
  std::vector<WantedShape> Wanted;
  bool HasReported = false;
};
} // namespace
