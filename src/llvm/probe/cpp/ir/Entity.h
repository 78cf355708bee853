// A list of items whose versions are sent as edits to the previous one.
#pragma once

#include "../support/Stream.h"
#include <optional>

namespace {
enum class EntityKind { Function, Global, Header, Types, Comdats, Attributes, NamedMetadata, Metadata, Order,
                        MachineFunction, Assembly };
enum class Effect { Changed, Deleted, Bookkeeping };

struct Entity {
  size_t Number = 0;
  bool KeepsText = false;
  // One for each item of the version last sent.
  std::vector<uint64_t> Hashes;
};

class EntityWriter {
public:
  explicit EntityWriter(Stream &Out) : Out(Out) {}

  Entity introduce(EntityKind Kind, StringRef Name, bool KeepsText = true) {
    Out.send(event(EventKind::Entity).number(Kind).text(Name));
    return {Entities++, KeepsText && !Settings::get().NoIR, {}};
  }

  void remove(Entity &Gone) {
    Gone.Hashes = {};
    send(Gone, Effect::Deleted, 0, Fields());
  }

  // Text(Index) is called only for items that the previous version lacks. If such an item is an old one
  // with new text, Former(Index) tells which, and an edit that keeps no items from there says so.
  void update(Entity &Changed, ArrayRef<uint64_t> New, Effect What, size_t Instructions,
              function_ref<StringRef(size_t)> Text, function_ref<std::optional<size_t>(size_t)> Former = nullptr) {
    ArrayRef<uint64_t> Old = Changed.Hashes;
    size_t Shorter = std::min(Old.size(), New.size()), Prefix = 0, Suffix = 0;
    while (Prefix < Shorter && Old[Prefix] == New[Prefix])
      ++Prefix;
    while (Prefix + Suffix < Shorter && Old[Old.size() - 1 - Suffix] == New[New.size() - 1 - Suffix])
      ++Suffix;
    DenseMap<uint64_t, uint32_t> Positions(Old.size() - Prefix - Suffix);
    for (size_t Index = Prefix; Index < Old.size() - Suffix; ++Index)
      Positions.try_emplace(Old[Index], Index);

    Fields Edits;
    size_t Start = 0, End = Prefix;
    auto KeepFrom = [&](size_t Next) {
      if (End > Start)
        Edits.item().number(0).number(Start).number(End - Start);
      Start = End = Next;
    };
    for (size_t Index = Prefix; Index < New.size() - Suffix; ++Index) {
      if (End >= Old.size() || Old[End] != New[Index]) {
        auto Found = Positions.find(New[Index]);
        KeepFrom(Found == Positions.end() ? End : Found->second);
        if (Found == Positions.end()) {
          if (std::optional<size_t> Rewritten = Former ? Former(Index) : std::nullopt)
            Edits.item().number(0).number(*Rewritten).number(0);
          Edits.item().number(1).text(Text(Index));
          continue;
        }
      }
      ++End;
    }
    if (End != Old.size() - Suffix)
      KeepFrom(Old.size() - Suffix);
    End = Old.size();
    KeepFrom(0);
    Changed.Hashes.assign(New.begin(), New.end());
    send(Changed, What, Instructions, Edits);
  }

  // The same as `update` for items that are only inserted, without comparing the others.
  void insert(Entity &Changed, size_t Place, ArrayRef<uint64_t> New, function_ref<StringRef(size_t)> Text) {
    Fields Edits;
    if (Place > 0)
      Edits.item().number(0).number(0).number(Place);
    for (size_t Index = 0; Index < New.size(); ++Index)
      Edits.item().number(1).text(Text(Index));
    if (Place < Changed.Hashes.size())
      Edits.item().number(0).number(Place).number(Changed.Hashes.size() - Place);
    Changed.Hashes.insert(Changed.Hashes.begin() + Place, New.begin(), New.end());
    send(Changed, Effect::Changed, 0, Edits);
  }

  // How many versions so far were more than bookkeeping.
  size_t changes() const { return Changes; }
  size_t versions() const { return Versions; }

private:
  void send(const Entity &Changed, Effect What, size_t Instructions, const Fields &Edits) {
    Fields Event = event(EventKind::Version);
    Event.number(Changed.Number).number(What).number(Instructions).number(Changed.KeepsText);
    Out.send(Changed.KeepsText ? Event.list(Edits) : Event);
    ++Versions;
    Changes += What != Effect::Bookkeeping;
  }

  Stream &Out;
  size_t Entities = 0, Versions = 0, Changes = 0;
};
} // namespace
