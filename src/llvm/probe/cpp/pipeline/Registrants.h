// Works out who registered each of a PassBuilder's callbacks.
//
// The probe is loaded before and after each of the user's plugins, and counts the callbacks each
// time; in the user's own command it is loaded once, and goes by where each callback's code is.
// A scratch PassBuilder shows how many the target and each static plugin register.
#pragma once

#include "../support/BuilderCompat.h"
#include "../support/Libraries.h"
#include "../support/Stream.h"
#include "Kinds.h"

namespace PASSLENS_NAMESPACE {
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

// The code that copies a std::function, or its virtual table. Each type of callback has its own.
template <typename Callback> const void *codeOf(const Callback &Function) {
#ifdef __GLIBCXX__
  return reinterpret_cast<const void *>(Function._M_manager);
#else
  return Function ? *reinterpret_cast<const void *const *>(Function.__f_.__f_) : nullptr;
#endif
}

// That of each callback, in the order of a census.
inline std::vector<std::vector<const void *>> codeOfCallbacks(PassBuilder &Builder) {
  std::vector<std::vector<const void *>> Code;
  auto List = [&](StringRef, auto &Callbacks) {
    Code.emplace_back();
    for (const auto &Callback : Callbacks)
      Code.back().push_back(codeOf(Callback));
  };
  forEachExtensionPoint(Builder, List);
  forEachParser(Builder, List);
  return Code;
}

// A builder for the host's target, with none of the host's or the plugins' callbacks.
struct ScratchBuilder {
  explicit ScratchBuilder(PassBuilder &Host) : Builder(Host.TM, PipelineTuningOptions(), decltype(Host.PGOOpt)(), &Events) {}

  PassInstrumentationCallbacks Events;
  PassBuilder Builder;
};

struct Registrant {
  Role Kind;
  std::string Name = {}, Version = {}, Path = {};
  Fields Options = {};
  bool HasPreCodeGenHook = false;
};

class Registrants {
public:
  // Marks holds a census for each time the probe was registered, then one from when all plugins had.
  Registrants(PassBuilder &Builder, ArrayRef<Census> Marks) : Builder(Builder), Owners(Marks.front().size()) {
    List.push_back({Role::Target, Builder.TM ? Builder.TM->getTargetTriple().getArchName().str() : ""});
    ScratchBuilder Scratch(Builder);
    claimUpTo(takeCensus(Scratch.Builder));
    if (Settings::get().IsLoadedOnce)
      findByCode();
    else
      findByMarks(Marks);
    List.push_back({Role::Host});
    claimUpTo(takeCensus(Builder));
    for (std::vector<size_t> &Slot : Owners)
      std::replace(Slot.begin(), Slot.end(), Unknown, List.size() - 1);
  }

  ArrayRef<Registrant> all() const { return List; }

  // The index of whoever registered the callback at Position of the list with the census index Slot.
  size_t ownerOf(size_t Slot, size_t Position) const {
    return Position < Owners[Slot].size() ? Owners[Slot][Position] : List.size() - 1;
  }

  void report(Stream &Out) const {
    Fields All, Points;
    forEachExtensionPoint(Builder, [&](StringRef Point, auto &) { Points.item().text(Point); });
    for (const Registrant &Entry : List) {
      auto CountIn = [&](size_t Slot) { return count(Owners[Slot], static_cast<size_t>(&Entry - List.data())); };
      Fields Registered;
      size_t Slot = 0, Parsers = 0;
      forEachExtensionPoint(Builder, [&](StringRef Point, auto &) {
        if (CountIn(Slot) > 0)
          Registered.item().text(Point);
        ++Slot;
      });
      if (Entry.HasPreCodeGenHook)
        Registered.item().text("pre-codegen");
      for (; Slot < Owners.size(); ++Slot)
        Parsers += CountIn(Slot);
      All.item().number(Entry.Kind).text(Entry.Name).text(Entry.Version).text(Entry.Path);
      All.list(Registered).number(Parsers > 0).list(Entry.Options);
    }
    Out.send(event(EventKind::Registry).number(Builder.TM != nullptr).list(Points).list(All));
  }

private:
  static constexpr size_t Unknown = SIZE_MAX;

  // The latest registrant gets the callbacks up to these positions that have no owner yet.
  void claimUpTo(const Census &End) {
    for (size_t Slot = 0; Slot < End.size(); ++Slot)
      Owners[Slot].resize(std::max(End[Slot], Owners[Slot].size()), List.size() - 1);
  }

  void addPlugin(const std::string &Path) {
    List.push_back({Role::Plugin});
    describe(List.back(), entryPointOf(Path));
    List.back().Path = Path;
  }

  void findByMarks(ArrayRef<Census> Marks) {
    // opt and clang register static plugins last; the LTO tools register them first.
    bool StaticsAreLast = Marks.back() != Marks[Marks.size() - 2];
    if (!StaticsAreLast)
      countStaticPlugins(Marks.front());
    List.push_back({Role::Host});
    claimUpTo(Marks.front());
    const std::vector<std::string> &Paths = Settings::get().Plugins;
    for (size_t Index = 0; Index + 2 < Marks.size() && Index < Paths.size(); ++Index) {
      addPlugin(Paths[Index]);
      claimUpTo(Marks[Index + 1]);
    }
    if (StaticsAreLast)
      countStaticPlugins(Marks.back());
  }

  // No static plugin's callbacks lie past Limit.
  void countStaticPlugins(const Census &Limit) {
    forEachStaticPlugin([&](const std::string &Name, void *Entry, const auto &Code) {
      List.push_back({Role::Static, Name});
      describe(List.back(), Entry);
      Census End = Limit;
      for (size_t Slot = 0; Entry && Slot < Limit.size(); ++Slot)
        End[Slot] = std::min(Limit[Slot], Owners[Slot].size() + Code[Slot].size());
      claimUpTo(End);
    });
  }

  void findByCode() {
    auto Code = codeOfCallbacks(Builder);
    // Returns whether the latest registrant got any.
    auto Claim = [&](function_ref<bool(size_t, const void *)> IsOwn) {
      bool HasAny = false;
      for (size_t Slot = 0; Slot < Code.size(); ++Slot) {
        Owners[Slot].resize(Code[Slot].size(), Unknown);
        for (size_t Position = 0; Position < Code[Slot].size(); ++Position)
          if (Owners[Slot][Position] == Unknown && IsOwn(Slot, Code[Slot][Position]))
            Owners[Slot][Position] = List.size() - 1, HasAny = true;
      }
      return HasAny;
    };
    for (const std::string &Path : Settings::get().Plugins) {
      addPlugin(Path);
      const void *File = fileHolding(entryPointOf(Path));
      Claim([&](size_t, const void *Address) { return File && fileHolding(Address) == File; });
    }
    // The headers may list one that this host lacks, or does not register.
    forEachStaticPlugin([&](const std::string &Name, void *Entry, const auto &Own) {
      List.push_back({Role::Static, Name});
      describe(List.back(), Entry);
      if (!Claim([&](size_t Slot, const void *Address) { return Entry && is_contained(Own[Slot], Address); }))
        List.pop_back();
    });
    List.push_back({Role::Host});
    Claim([](size_t, const void *) { return Settings::get().HasSiteOptions; });
  }

  // Calls Visit(Name, Entry, Code), with the code of the callbacks that the plugin gives a scratch builder.
  template <typename Visitor> void forEachStaticPlugin(Visitor Visit) {
    std::vector<std::string> Names;
#if __has_include("llvm/Support/Extension.def")
#define HANDLE_EXTENSION(Name) Names.push_back(#Name);
#include "llvm/Support/Extension.def"
#endif
    for (const std::string &Name : Names) {
      std::string Function = "get" + Name + "PluginInfo";
      void *Entry = dlsym(RTLD_DEFAULT, ("_Z" + std::to_string(Function.size()) + Function + "v").c_str());
      ScratchBuilder Scratch(Builder);
      Census Before = takeCensus(Scratch.Builder);
      if (Entry)
        reinterpret_cast<PluginEntry>(Entry)().RegisterPassBuilderCallbacks(Scratch.Builder);
      auto Code = codeOfCallbacks(Scratch.Builder);
      for (size_t Slot = 0; Slot < Code.size(); ++Slot)
        Code[Slot].erase(Code[Slot].begin(), Code[Slot].begin() + Before[Slot]);
      Visit(Name, Entry, Code);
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
  // For each list of callbacks, the index of each one's registrant.
  std::vector<std::vector<size_t>> Owners;
};
} // namespace
