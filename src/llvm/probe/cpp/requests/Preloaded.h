// What the probe does at each call that the preloaded library stands in for.
#pragma once

#include "../back_end/Backend.h"
#include "../pipeline/Wanted.h"
#include "Builders.h"
#include "LinkInput.h"

namespace PASSLENS_NAMESPACE {
// The library that includes this defines it. The host is about to build a pipeline.
void hostBuilds(PassBuilder &Builder, WantedShape Pipeline);

inline std::vector<std::string> shapesOf(const lto::Config &Link) {
  std::string Level = "<O" + std::to_string(Link.OptLevel) + ">";
  if (!Link.OptPipeline.empty())
    return {Link.OptPipeline};
  return {"passlens-link-lto" + Level, "passlens-link-thinlto" + Level};
}

// The fork makes the very call that the host is about to make.
inline WantedShape shapeOfCall(StringRef Name, void *Real, void **Arguments) {
  OptimizationLevel Level = OptimizationLevel::O0;
  static_assert(sizeof Level <= sizeof *Arguments);
  memcpy(static_cast<void *>(&Level), &Arguments[1], sizeof Level);
  char Letter = *find_if(StringRef("0123sz?"), [&](char Each) { return Each == '?' || levelNamed(Each) == Level; });
  auto *Build = reinterpret_cast<ModulePassManager (*)(void *, void *, void *)>(Real);
  return {Name.str() + "<O" + Letter + ">", [=, A = Arguments[0], B = Arguments[1], C = Arguments[2]] { return Build(A, B, C); }};
}

inline void intercept(StringRef Call, void *Real, void **Arguments) {
  auto *Builder = static_cast<PassBuilder *>(Arguments[0]);
  if (Call == "builder") {
    attachPreloaded(*Builder);
  } else if (Call == "link") {
    ShapesOfNewBuilders = shapesOf(static_cast<lto::LTO *>(Arguments[0])->Conf);
    noteLinkInput(**static_cast<std::unique_ptr<lto::InputFile> *>(Arguments[1]), static_cast<lto::SymbolResolution *>(Arguments[2]));
    watchAllBuilders();
  } else if (Call == "thin-task") {
    watchAllBuilders();
  } else if (Call == "back-end") {
    if (Arguments[1] && Backend::isWanted())
      Backend::watch(*static_cast<TargetMachine *>(Arguments[1]));
  } else if (Call == "run-passes") {
    if (!Arguments[2])
      return reportLoss("a call of LLVMRunPasses", "it has no TargetMachine");
    ShapeOfNextBuilder = static_cast<const char *>(Arguments[1]);
    watchBuildersOf(*static_cast<TargetMachine *>(Arguments[2]));
  } else {
    StringRef Text(static_cast<const char *>(Arguments[2]), reinterpret_cast<size_t>(Arguments[3]));
    hostBuilds(*Builder, Call == "text" ? WantedShape{Text.str()} : shapeOfCall(Call, Real, Arguments));
  }
}
} // namespace
