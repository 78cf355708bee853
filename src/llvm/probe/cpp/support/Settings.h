// What passlens asks of the probe, read from the preloaded library or from the environment.
#pragma once

#include "Compat.h"
#include <cstdlib>
#include <dlfcn.h>
#include <string>
#include <vector>

// A process may have a probe for MLIR too, with settings of its own.
#ifndef PASSLENS_SETTINGS
#define PASSLENS_SETTINGS "passlensSettings"
#endif

namespace PASSLENS_NAMESPACE {
// Null unless the preloaded library has loaded the probe.
inline const char *preloadedSettings() {
  static void *const Tell = dlsym(RTLD_DEFAULT, PASSLENS_SETTINGS);
  return Tell ? reinterpret_cast<const char *(*)()>(Tell)() : nullptr;
}

inline const char *setting(const Twine &Name) {
  if (const char *Entry = preloadedSettings()) {
    std::string Start = ("PASSLENS_PROBE_" + Name + "=").str();
    while (*Entry && !startsWith(Entry, Start))
      Entry += strlen(Entry) + 1;
    return *Entry ? Entry + Start.size() : nullptr;
  }
  // A compiler and the linker that it starts share an environment, so the linker gets the probe by
  // another name, and with it other variables.
  static const bool IsLinkers = [] {
    Dl_info Own = {};
    return dladdr(reinterpret_cast<void *>(&setting), &Own) && endsWith(Own.dli_fname, "/link-probe.so");
  }();
  return getenv(((IsLinkers ? "PASSLENS_LINK_PROBE_" : "PASSLENS_PROBE_") + Name).str().c_str());
}

// A list is passed as NAME_0, NAME_1 and so on, so that its items may hold any character.
inline std::vector<std::string> settingList(StringRef Name) {
  std::vector<std::string> Items;
  while (const char *Item = setting(Name + "_" + Twine(Items.size())))
    Items.emplace_back(Item);
  return Items;
}

// Whether this process is one of the probe's forks of the host.
inline bool IsInFork = false;

struct Settings {
  // The folder for event streams. Without one the probe watches nothing.
  const char *Streams = setting("STREAMS");
  // The pipelines to report the shape of.
  std::vector<std::string> Shapes = settingList("SHAPE");
  // The user's plugins, in the order in which they register.
  std::vector<std::string> Plugins = settingList("PLUGIN");
  std::vector<std::string> OnlyFunctions = settingList("ONLY");
  std::vector<std::string> SkippedClasses = settingList("SKIP_CLASS");
  std::vector<std::string> SkippedSteps = settingList("SKIP_STEP");
  // Each is POINT=TEXT.
  std::vector<std::string> SitePasses = settingList("SITE_PASSES");
  // Whether standard output and error are files that only this process writes.
  bool HasOwnOutput = setting("OWN_OUTPUT") != nullptr;
  bool IsPreloaded = preloadedSettings() != nullptr;
  // Whether the probe is loaded once, and not around each of them.
  bool IsLoadedOnce = setting("ONCE") != nullptr;
  // Whether the host's own callbacks are opt's -passes-ep-* options.
  bool HasSiteOptions = setting("SITE_OPTIONS") != nullptr;
  // Whether builders that are asked for one pipeline all build the same.
  bool HasSameShapes = setting("SAME_SHAPES") != nullptr;
  bool NoIR = setting("NO_IR") != nullptr;
  // Whether to send LLVM's own print of the module after each step.
  bool Audit = setting("AUDIT") != nullptr;
  // Whether to watch the back end, and whether to report the objects that it writes.
  bool Codegen = setting("CODEGEN") != nullptr;
  bool Objects = setting("OBJECTS") != nullptr;
  // With this the host exits once it has put its back end together.
  bool OnlyCodegenShape = setting("CODEGEN_SHAPE") != nullptr;

  static const Settings &get() {
    static const Settings &Once = *new Settings;
    return Once;
  }
};
} // namespace
