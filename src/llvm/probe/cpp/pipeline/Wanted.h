// Which pipelines a builder is about to build, as far as passlens or an earlier call has told.
#pragma once

#include "../support/BuilderCompat.h"
#include "../support/Settings.h"

namespace PASSLENS_NAMESPACE {
struct WantedShape {
  std::string Text;
  // Without this, the text says what to build.
  std::function<ModulePassManager()> Build = {};
};

// For builders that libLLVM makes, whose pipelines only an earlier call tells.
inline std::vector<std::string> ShapesOfNewBuilders;
inline thread_local const char *ShapeOfNextBuilder = nullptr;

inline std::vector<WantedShape> wantedShapes() {
  std::vector<WantedShape> Wanted;
  if (const char *Text = std::exchange(ShapeOfNextBuilder, nullptr))
    return {{Text}};
  for (const std::string &Text : Settings::get().Shapes.empty() ? ShapesOfNewBuilders : Settings::get().Shapes)
    Wanted.push_back({Text});
  return Wanted;
}
} // namespace
