// The probe: a pass plugin that reports what its host does, and changes none of it.
// Stream.h states the protocol. It is compiled with -fno-access-control, to read LLVM's own state.

#include "back_end/Backend.h"
#include "legacy/LegacyRun.h"
#include "pipeline/Offers.h"
#include "requests/Retarget.h"
#include "requests/Skipper.h"
#include "steps/Watcher.h"
#include "support/Fork.h"

namespace {
// Watches one PassBuilder. The builder's callbacks own it.
class Session : public std::enable_shared_from_this<Session> {
public:
  explicit Session(PassBuilder &Builder) : Builder(Builder) {}

  ~Session() {
    if (Out)
      Out->send(event(EventKind::End));
  }

  // The probe registers several times on one builder: before and after each of the user's plugins.
  static void attach(PassBuilder &Builder) {
    static thread_local std::weak_ptr<Session> Latest;
    std::shared_ptr<Session> Current = Latest.lock();
    if (!Current || &Current->Builder != &Builder) {
      Latest = Current = std::make_shared<Session>(Builder);
      Builder.registerAnalysisRegistrationCallback([Current](ModuleAnalysisManager &) { Current->start(); });
    }
    if (Settings::get().IsLast)
      Current->Marks = censusesAroundPlugins(Builder);
    else
      Current->Marks.push_back(takeCensus(Builder));
  }

private:
  // The host asks for analyses once every plugin has registered.
  void start() {
    if (Out)
      return;
    Out = std::make_unique<Stream>();
    if (!Out->isOpen())
      return;
    Marks.push_back(takeCensus(Builder));
    Passes = std::make_unique<Watcher>(*Out);
    Out->claimCrashes();
    // Shapes are taken as late as can be, since clang adds callbacks of its own after this, yet
    // before any callback has run, since a plugin's may add its pass only once.
    forEachExtensionPoint(Builder, [this](StringRef, auto &Callbacks) {
      Callbacks.insert(Callbacks.begin(), [this](auto &, auto...) { reportShapes(); });
    });
    std::shared_ptr<Session> Self = shared_from_this();
    PassInstrumentationCallbacks &Events = *Builder.PIC;
    Events.registerBeforeSkippedPassCallback([Self](StringRef Class, Any IR) {
      Self->reportShapes();
      Self->Passes->skip(Class, IR);
    });
    Events.registerBeforeNonSkippedPassCallback([Self](StringRef Class, Any IR) {
      Self->reportShapes();
      Self->Passes->enter(Class, IR);
    });
    Events.registerAfterPassCallback([Self](StringRef, Any IR, const PreservedAnalyses &Preserved) {
      Self->Passes->leave(Preserved, unitIn<Loop>(IR));
    });
    Events.registerAfterPassInvalidatedCallback([Self](StringRef, const PreservedAnalyses &Preserved) { Self->Passes->leave(Preserved, nullptr); });
    if (Settings::get().NoIR)
      return;
    Events.registerBeforeAnalysisCallback([Self](StringRef Class, Any) { Self->Passes->analysis(EventKind::Computed, Class); });
    Events.registerAnalysisInvalidatedCallback([Self](StringRef Class, Any) { Self->Passes->analysis(EventKind::Invalidated, Class); });
  }

  void reportShapes() {
    if (std::exchange(HasReportedShapes, true))
      return;
    bool IsFirst = true;
    for (const std::string &Text : Settings::get().Shapes)
      inFork("a pipeline's sites and origins", [&, WithRegistrants = std::exchange(IsFirst, false)] {
        removeHooks();
        Registrants Owners(Builder, Marks);
        PassNames Names(Builder);
        if (WithRegistrants) {
          Owners.report(*Out);
          Names.report(*Out);
        }
        markCallbacks(Builder, Owners);
        ShapeReport(Names).send(*Out, Builder, Text);
      });
    if (!IsFirst && !Settings::get().Plugins.empty())
      inFork("the names of the plugins' passes", [&] {
        removeHooks();
        reportOffers(*Out, Builder, Registrants(Builder, Marks));
      });
  }

  // This may erase the hook that led here, to which a fork never returns.
  void removeHooks() {
    forEachExtensionPoint(Builder, [](StringRef, auto &Callbacks) { Callbacks.erase(Callbacks.begin()); });
  }

  PassBuilder &Builder;
  std::vector<Census> Marks;
  std::unique_ptr<Stream> Out;
  std::unique_ptr<Watcher> Passes;
  bool HasReportedShapes = false;
};

void registerProbe(PassBuilder &Builder) {
  if (Builder.TM && Backend::isWanted())
    Backend::watch(*Builder.TM);
  if (Builder.PIC)
    Skipper::attach(*Builder.PIC);
  if (!Settings::get().Streams) {
    registerRetarget(Builder);
    registerStripOptNone(Builder);
  } else if (Builder.PIC) {
    Session::attach(Builder);
  }
}
} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "passlens-probe", "1", registerProbe};
}
