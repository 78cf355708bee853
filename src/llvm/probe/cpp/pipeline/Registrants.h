// Works out who registered each of a PassBuilder's callbacks.
//
// The probe is loaded before and after each of the user's plugins, and counts the callbacks each
// time; in the user's own command it is loaded last, and goes by where each callback's code is.
// A scratch PassBuilder shows how many the target and each static plugin register.
#pragma once

#include "../support/Stream.h"
#include <dlfcn.h>
#if __has_include(<link.h>)
#include <link.h>
#endif

namespace {
// The length of each callback list: the extension points', then the parsers'.
using Census = std::vector<size_t>;

inline Census takeCensus(PassBuilder &Builder) {
  Census Counts;
  auto Count = [&](StringRef, auto &Callbacks) { Counts.push_back(Callbacks.size()); };
  forEachExtensionPoint(Builder, Count);
  forEachParser(Builder, Count);
  return Counts;
}

using PluginEntry = PassPluginLibraryInfo (*)();

// The entry point of a plugin that the host has loaded.
inline void *entryPointOf(const std::string &Path) {
  void *Library = dlopen(Path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return Library ? dlsym(Library, "llvmGetPassPluginInfo") : nullptr;
}

// The file that holds an address. Its fields are null for the heap.
inline Dl_info libraryAt(const void *Address) {
  Dl_info Library = {};
  dladdr(Address, &Library);
  return Library;
}

// Stands for that file, or is null. dladdr would also search all of libLLVM's symbols.
inline const void *fileHolding(const void *Address) {
#if !__has_include(<link.h>)
  return libraryAt(Address).dli_fbase;
#else
  struct Search {
    uintptr_t Address;
    const void *File;
  } Wanted{reinterpret_cast<uintptr_t>(Address), nullptr};
  auto Visit = [](dl_phdr_info *File, size_t, void *Data) -> int {
    Search &Wanted = *static_cast<Search *>(Data);
    for (const auto &Segment : make_range(File->dlpi_phdr, File->dlpi_phdr + File->dlpi_phnum))
      if (Segment.p_type == PT_LOAD && Wanted.Address - (File->dlpi_addr + Segment.p_vaddr) < Segment.p_memsz)
        Wanted.File = File->dlpi_phdr;
    return Wanted.File != nullptr;
  };
  dl_iterate_phdr(Visit, &Wanted);
  return Wanted.File;
#endif
}

// Whether a std::function points into this file, to its code or to its virtual table.
template <typename Callback> bool comesFrom(const Callback &Function, const void *File) {
#ifdef __GLIBCXX__
  return fileHolding(reinterpret_cast<const void *>(Function._M_manager)) == File;
#else
  return Function && fileHolding(*reinterpret_cast<const void *const *>(Function.__f_.__f_)) == File;
#endif
}

// The censuses from before and after each plugin, if all have registered and nobody has since.
inline std::vector<Census> censusesAroundPlugins(PassBuilder &Builder) {
  std::vector<Census> Marks{takeCensus(Builder)};
  for (const std::string &Path : reverse(Settings::get().Plugins)) {
    Census Before = Marks.front();
    void *Entry = entryPointOf(Path);
    size_t Slot = 0;
    auto Retreat = [&](StringRef, auto &Callbacks) {
      size_t &Count = Before[Slot++];
      while (Entry && Count > 0 && comesFrom(Callbacks[Count - 1], fileHolding(Entry)))
        --Count;
    };
    forEachExtensionPoint(Builder, Retreat);
    forEachParser(Builder, Retreat);
    Marks.insert(Marks.begin(), Before);
  }
  return Marks;
}

// A builder for the host's target, with none of the host's or the plugins' callbacks.
struct ScratchBuilder {
  explicit ScratchBuilder(PassBuilder &Host) : Builder(Host.TM, PipelineTuningOptions(), decltype(Host.PGOOpt)(), &Events) {}

  PassInstrumentationCallbacks Events;
  PassBuilder Builder;
};

enum class Role { Target, Host, Plugin, Static };

struct Registrant {
  Role Kind;
  // Its callbacks end at these positions, and start where the previous registrant's end.
  Census End;
  std::string Name = {}, Version = {}, Path = {};
  Fields Options = {};
  bool HasPreCodeGenHook = false;
};

class Registrants {
public:
  // Marks holds a census for each time the probe was registered, then one from when all plugins had.
  Registrants(PassBuilder &Builder, ArrayRef<Census> Marks) : Builder(Builder) {
    ScratchBuilder Scratch(Builder);
    List.push_back({Role::Target, takeCensus(Scratch.Builder)});
    if (Builder.TM)
      List.back().Name = Builder.TM->getTargetTriple().getArchName().str();

    // opt and clang register static plugins last; the LTO tools register them first.
    bool StaticsAreLast = Marks.back() != Marks[Marks.size() - 2];
    if (!StaticsAreLast)
      addStaticPlugins(Marks.front());
    List.push_back({Role::Host, Marks.front()});
    const std::vector<std::string> &Paths = Settings::get().Plugins;
    for (size_t Index = 0; Index + 2 < Marks.size() && Index < Paths.size(); ++Index) {
      List.push_back({Role::Plugin, Marks[Index + 1]});
      describe(List.back(), entryPointOf(Paths[Index]));
      List.back().Path = Paths[Index];
    }
    if (StaticsAreLast)
      addStaticPlugins(Marks.back());
    List.push_back({Role::Host, takeCensus(Builder)});
  }

  ArrayRef<Registrant> all() const { return List; }

  // The index of whoever registered the callback at Position of the list with the census index Slot.
  size_t ownerOf(size_t Slot, size_t Position) const {
    size_t Owner = 0;
    while (Owner + 1 < List.size() && Position >= List[Owner].End[Slot])
      ++Owner;
    return Owner;
  }

  void report(Stream &Out) const {
    Fields All, Points;
    forEachExtensionPoint(Builder, [&](StringRef Point, auto &) { Points.item().text(Point); });
    Census Start(List.front().End.size());
    for (const Registrant &Entry : List) {
      Fields Registered;
      size_t Slot = 0, Parsers = 0;
      forEachExtensionPoint(Builder, [&](StringRef Point, auto &) {
        if (Entry.End[Slot] > Start[Slot])
          Registered.item().text(Point);
        ++Slot;
      });
      if (Entry.HasPreCodeGenHook)
        Registered.item().text("pre-codegen");
      for (; Slot < Start.size(); ++Slot)
        Parsers += Entry.End[Slot] - Start[Slot];
      All.item().number(Entry.Kind).text(Entry.Name).text(Entry.Version).text(Entry.Path);
      All.list(Registered).number(Parsers > 0).list(Entry.Options);
      Start = Entry.End;
    }
    Out.send(event(EventKind::Registry).number(Builder.TM != nullptr).list(Points).list(All));
  }

private:
  // No static plugin's callbacks lie past Limit.
  void addStaticPlugins(const Census &Limit) {
    std::vector<std::string> Names;
#if __has_include("llvm/Support/Extension.def")
#define HANDLE_EXTENSION(Name) Names.push_back(#Name);
#include "llvm/Support/Extension.def"
#endif
    for (const std::string &Name : Names) {
      std::string Function = "get" + Name + "PluginInfo";
      void *Entry = dlsym(RTLD_DEFAULT, ("_Z" + std::to_string(Function.size()) + Function + "v").c_str());
      Registrant Plugin{Role::Static, Limit, Name};
      if (Entry) {
        ScratchBuilder Scratch(Builder);
        Census Before = takeCensus(Scratch.Builder);
        reinterpret_cast<PluginEntry>(Entry)().RegisterPassBuilderCallbacks(Scratch.Builder);
        Census After = takeCensus(Scratch.Builder);
        for (size_t Slot = 0; Slot < Limit.size(); ++Slot)
          Plugin.End[Slot] = std::min(Limit[Slot], List.back().End[Slot] + After[Slot] - Before[Slot]);
        describe(Plugin, Entry);
      }
      List.push_back(std::move(Plugin));
    }
  }

  static void describe(Registrant &Plugin, void *Entry) {
    if (!Entry)
      return;
    PassPluginLibraryInfo Info = reinterpret_cast<PluginEntry>(Entry)();
    Dl_info Library = libraryAt(Entry);
    Plugin.Name = Info.PluginName ? Info.PluginName : "";
    Plugin.Version = Info.PluginVersion ? Info.PluginVersion : "";
    Plugin.HasPreCodeGenHook = hasPreCodeGenHook(Info);
    Plugin.Path = Library.dli_fname ? Library.dli_fname : "";
    // A static plugin shares its file with all of LLVM, so only the name tells its options.
    std::string Prefix = StringRef(Plugin.Name).lower();
    for (const auto &Registered : cl::getRegisteredOptions()) {
      const cl::Option *Option = Registered.second;
      if (Plugin.Kind == Role::Static ? startsWith(Option->ArgStr, Prefix)
                                      : fileHolding(Option) == fileHolding(Entry))
        Plugin.Options.item().text(Option->ArgStr).text(Option->HelpStr);
    }
  }

  PassBuilder &Builder;
  std::vector<Registrant> List;
};
} // namespace
