// What passlens asks of the probe, read from the environment.
#pragma once

#include "Compat.h"
#include <cstdlib>
#include <string>
#include <vector>

namespace {
// A list is passed as NAME_0, NAME_1 and so on, so that its items may hold any character.
inline std::vector<std::string> settingList(StringRef Name) {
  std::vector<std::string> Items;
  while (const char *Item = getenv((Name + "_" + Twine(Items.size())).str().c_str()))
    Items.emplace_back(Item);
  return Items;
}

struct Settings {
  // The folder for event streams. Without one the probe watches nothing.
  const char *Streams = getenv("PASSLENS_PROBE_STREAMS");
  // The pipelines to report the shape of.
  std::vector<std::string> Shapes = settingList("PASSLENS_PROBE_SHAPE");
  // The user's plugins, in the order in which they register.
  std::vector<std::string> Plugins = settingList("PASSLENS_PROBE_PLUGIN");
  std::vector<std::string> OnlyFunctions = settingList("PASSLENS_PROBE_ONLY");
  std::vector<std::string> SkippedClasses = settingList("PASSLENS_PROBE_SKIP_CLASS");
  std::vector<std::string> SkippedSteps = settingList("PASSLENS_PROBE_SKIP_STEP");
  bool NoIR = getenv("PASSLENS_PROBE_NO_IR") != nullptr;
  // Whether to watch the back end, and whether to report the objects that it writes.
  bool Codegen = getenv("PASSLENS_PROBE_CODEGEN") != nullptr;
  bool Objects = getenv("PASSLENS_PROBE_OBJECTS") != nullptr;
  // With this the host exits once it has put its back end together.
  bool OnlyCodegenShape = getenv("PASSLENS_PROBE_CODEGEN_SHAPE") != nullptr;

  static const Settings &get() {
    static const Settings &Once = *new Settings;
    return Once;
  }
};
} // namespace
