// Builds a pipeline with markers around every callback's passes, and reports its tree.
//
// Markers change a pipeline, and building it calls the plugins' callbacks, so all of this runs in
// a fork of the host that exits afterwards. The pipeline that really runs has no markers.
#pragma once

#include "Registrants.h"
#include "Wanted.h"
#include "llvm/IR/ModuleSummaryIndex.h"

namespace PASSLENS_NAMESPACE {
// Opens a site or an owner's stretch of passes, or closes the innermost one.
struct ShapeMarker : PassInfoMixin<ShapeMarker> {
  ShapeMarker(ShapeKind Kind, StringRef Point = "", size_t Owner = 0) : Kind(Kind), Point(Point), Owner(Owner) {}

  static StringRef name() { return "ShapeMarker"; }
  PreservedAnalyses run(Module &, ModuleAnalysisManager &) { return PreservedAnalyses::all(); }
  PreservedAnalyses run(Function &, FunctionAnalysisManager &) { return PreservedAnalyses::all(); }
  PreservedAnalyses run(LazyCallGraph::SCC &, CGSCCAnalysisManager &, LazyCallGraph &, CGSCCUpdateResult &) {
    return PreservedAnalyses::all();
  }
  PreservedAnalyses run(Loop &, LoopAnalysisManager &, LoopStandardAnalysisResults &, LPMUpdater &) {
    return PreservedAnalyses::all();
  }

  ShapeKind Kind;
  StringRef Point;
  size_t Owner;
};

inline void markCallbacks(PassBuilder &Builder, const Registrants &Owners) {
  size_t Slot = 0;
  forEachExtensionPoint(Builder, [&](StringRef Point, auto &Callbacks) {
    auto Original = Callbacks;
    Callbacks.assign(1, [=, &Owners](auto &Manager, auto... Rest) {
      Manager.addPass(ShapeMarker(ShapeKind::Site, Point));
      for (size_t Position = 0; Position < Original.size(); ++Position) {
        Manager.addPass(ShapeMarker(ShapeKind::Owner, Point, Owners.ownerOf(Slot, Position)));
        Original[Position](Manager, Rest...);
        Manager.addPass(ShapeMarker(ShapeKind::Close));
      }
      Manager.addPass(ShapeMarker(ShapeKind::Close));
    });
    ++Slot;
  });
  forEachParser(Builder, [&](StringRef, auto &Callbacks) {
    for (size_t Position = 0; Position < Callbacks.size(); ++Position) {
      size_t Owner = Owners.ownerOf(Slot, Position);
      Callbacks[Position] = [Owner, Original = Callbacks[Position]](StringRef Name, auto &Manager, auto Inner) {
        Manager.addPass(ShapeMarker(ShapeKind::Owner, "", Owner));
        bool IsKnown = Original(Name, Manager, Inner);
        Manager.addPass(ShapeMarker(ShapeKind::Close));
        return IsKnown;
      };
    }
    ++Slot;
  });
}

// `passlens-link-thinlto<O2>`. A linker's pipelines get a summary, which adds passes that opt's lack.
inline bool buildForLink(PassBuilder &Builder, StringRef Text, ModulePassManager &Root) {
  if (!Text.consume_front("passlens-link-"))
    return false;
  OptimizationLevel Level = levelNamed(Text.drop_back().back());
  static ModuleSummaryIndex Summary(false);
  Root = startsWith(Text, "thin") ? Builder.buildThinLTODefaultPipeline(Level, &Summary) : Builder.buildLTODefaultPipeline(Level, &Summary);
  return true;
}

// `passlens-tuned-default<O2>`. Pipeline text would reset the vectorisers' options, which clang has set.
inline bool buildAsTuned(PassBuilder &Builder, StringRef Text, ModulePassManager &Root) {
  if (!Text.consume_front("passlens-tuned-"))
    return false;
  OptimizationLevel Level = levelNamed(Text.drop_back().back());
  bool IsFat = Text.consume_front("fat-"), IsThin = startsWith(Text, "thin");
  if (IsFat)
    Root = buildFatPipeline(Builder, Level, IsThin);
  else if (Level == OptimizationLevel::O0)
    return !errorToBool(Builder.parsePassPipeline(Root, Text));
  else if (startsWith(Text, "default"))
    Root = Builder.buildPerModuleDefaultPipeline(Level);
  else
    Root = IsThin ? Builder.buildThinLTOPreLinkDefaultPipeline(Level) : Builder.buildLTOPreLinkDefaultPipeline(Level);
  return true;
}

// The names that pipeline text gives to pass classes.
class PassNames {
public:
  explicit PassNames(PassBuilder &Host) : Host(*Host.PIC) {
    // Older versions fill the table only when an option needs it.
    PrintPipelinePasses = true;
    Own = std::make_unique<ScratchBuilder>(Host);
    // Newer versions fill it at the first look-up.
    of("");
  }

  StringRef of(StringRef Class) {
    StringRef Name = Host.getPassNameForClassName(Class);
    StringRef Stock = Own->Events.getPassNameForClassName(Class);
    return !Stock.empty() ? Stock : !Name.empty() ? Name : Class;
  }

  void report(Stream &Out) {
    Fields Names;
    for (const auto &Entry : Own->Events.ClassToPassName)
      Names.item().text(keyOf(Entry)).text(Entry.second);
    Out.send(event(EventKind::PassNames).list(Names));
  }

private:
  static StringRef keyOf(const StringMapEntry<std::string> &Entry) { return Entry.getKey(); }
  static StringRef keyOf(const std::pair<StringRef, std::string> &Entry) { return Entry.first; }

  PassInstrumentationCallbacks &Host;
  std::unique_ptr<ScratchBuilder> Own;
};

// Walks the pass objects themselves, as the printed pipeline is lossy and ambiguous.
class ShapeReport {
public:
  explicit ShapeReport(PassNames &Names) : Names(Names) {}

  void send(Stream &Out, PassBuilder &Builder, const WantedShape &Wanted) {
    StringRef Text = Wanted.Text;
    ModulePassManager Root = Wanted.Build ? Wanted.Build() : ModulePassManager();
    bool IsBuilt = Wanted.Build || buildForLink(Builder, Text, Root) || buildAsTuned(Builder, Text, Root);
    std::string Problem = IsBuilt ? "" : toString(Builder.parsePassPipeline(Root, Text));
    if (Problem.empty())
      contents(Root);
    Out.send(event(EventKind::Shape).text(Text).number(false).text(Problem).list(Nodes));
  }

private:
  // A PassModel is a virtual table's address followed by the pass.
  template <typename Pass, typename Concept> static Pass &unwrap(Concept &Model) {
    return *reinterpret_cast<Pass *>(reinterpret_cast<char *>(&Model) + sizeof(Concept));
  }

  static UnitKind unitOf(ModulePassManager *) { return UnitKind::Module; }
  static UnitKind unitOf(CGSCCPassManager *) { return UnitKind::CGSCC; }
  static UnitKind unitOf(FunctionPassManager *) { return UnitKind::Function; }
  static UnitKind unitOf(LoopPassManager *) { return UnitKind::Loop; }

  template <typename Manager> void contents(Manager &Passes) {
    for (auto &Pass : Passes.Passes)
      node<Manager>(*Pass);
  }

  void contents(LoopPassManager &Passes) {
    size_t Loops = 0, Nests = 0;
    for (unsigned Index = 0; Index < Passes.IsLoopNestPass.size(); ++Index)
      if (Passes.IsLoopNestPass[Index])
        node<LoopPassManager>(*Passes.LoopNestPasses[Nests++]);
      else
        node<LoopPassManager>(*Passes.LoopPasses[Loops++]);
  }

  // An adaptor holds one pass, which is most often a manager that the graph need not show.
  template <typename Manager, typename Concept> void adapted(Concept &Pass) {
    if (startsWith(Pass.name(), "PassManager<"))
      contents(unwrap<Manager>(Pass));
    else
      node<Manager>(Pass);
  }

  template <typename Concept> std::string printed(Concept &Pass) {
    std::string Text;
    raw_string_ostream Out(Text);
    Pass.printPipeline(Out, [&](StringRef Class) { return Names.of(Class); });
    return Out.str();
  }

  template <typename Body> void manager(StringRef Class, StringRef Text, UnitKind Unit, Body Contents) {
    Nodes.item().number(ShapeKind::Manager).text(Class).text(Text).number(Unit);
    Contents();
    Nodes.item().number(ShapeKind::Close);
  }

  template <typename Adaptor, typename Inner, typename Concept> bool adaptor(Concept &Pass) {
    if (Pass.name() != Adaptor::name())
      return false;
    manager(Pass.name(), StringRef(printed(Pass)).split('(').first, unitOf(static_cast<Inner *>(nullptr)),
            [&] { adapted<Inner>(*unwrap<Adaptor>(Pass).Pass); });
    return true;
  }

  // The wrapper assembles these managers only when it runs.
  void inliner(ModuleInlinerWrapperPass &Wrapper) {
    contents(Wrapper.MPM);
    manager(ModuleToPostOrderCGSCCPassAdaptor::name(), "cgscc", UnitKind::CGSCC, [&] {
      if (Wrapper.MaxDevirtIterations == 0)
        return contents(Wrapper.PM);
      manager(DevirtSCCRepeatedPass::name(), "devirt<" + std::to_string(Wrapper.MaxDevirtIterations) + ">",
              UnitKind::CGSCC, [&] { contents(Wrapper.PM); });
    });
    contents(Wrapper.AfterCGMPM);
  }

  void marker(const ShapeMarker &Marker, UnitKind Unit) {
    Nodes.item().number(Marker.Kind);
    if (Marker.Kind == ShapeKind::Site)
      Nodes.text(Marker.Point).number(Unit);
    else if (Marker.Kind == ShapeKind::Owner)
      Nodes.text(Marker.Point).number(Marker.Owner);
  }

  template <typename Manager, typename Concept> void node(Concept &Pass) {
    StringRef Class = Pass.name();
    UnitKind Unit = unitOf(static_cast<Manager *>(nullptr));
    if (Class == ShapeMarker::name())
      return marker(unwrap<ShapeMarker>(Pass), Unit);
    if (!isManager(Class)) {
      Nodes.item().number(ShapeKind::Pass).text(Class).text(printed(Pass)).number(Unit);
      return;
    }
    if (adaptor<ModuleToFunctionPassAdaptor, FunctionPassManager>(Pass) ||
        adaptor<ModuleToPostOrderCGSCCPassAdaptor, CGSCCPassManager>(Pass) ||
        adaptor<DevirtSCCRepeatedPass, CGSCCPassManager>(Pass) ||
        adaptor<CGSCCToFunctionPassAdaptor, FunctionPassManager>(Pass) ||
        adaptor<FunctionToLoopPassAdaptor, LoopPassManager>(Pass))
      return;
    if (Class == ModuleInlinerWrapperPass::name())
      return manager(Class, "inliner-wrapper", Unit, [&] { inliner(unwrap<ModuleInlinerWrapperPass>(Pass)); });
    // LLVM's managers of extra passes start with a plain manager. Others' contents show when they run.
    if (startsWith(Class, "PassManager<") || startsWith(Class, "ExtraFunctionPassManager<") ||
        startsWith(Class, "ExtraLoopPassManager<"))
      return manager(Class, Names.of(Class) == Class ? "group" : Names.of(Class), Unit,
                     [&] { contents(unwrap<Manager>(Pass)); });
    manager(Class, StringRef(printed(Pass)).split('(').first, Unit, [&] {
      visitCoroutineWrapper(Class, &unwrap<char>(Pass), [&](ModulePassManager &Inner) { contents(Inner); });
    });
  }

  PassNames &Names;
  Fields Nodes;
};
} // namespace
