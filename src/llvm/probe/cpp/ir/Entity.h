// A list of items whose versions are sent as edits to the previous one.
#pragma once

#include "../support/Stream.h"
#include <optional>

namespace PASSLENS_NAMESPACE {
enum class EntityKind { Function, Global, Header, Types, Comdats, Attributes, NamedMetadata, Metadata, Order,
                        MachineFunction, Assembly };
enum class Effect { Changed, Deleted, Bookkeeping };

struct Entity {
  size_t Number = 0;
  bool KeepsText = false;
  // One for each item of the version last sent.
  std::vector<uint64_t> Hashes;
};

// The items of the last version that new ones replace.
struct Stretch {
  template <typename Element> void replace(std::vector<Element> &All, ArrayRef<Element> New) const {
    size_t Length = std::min(To, All.size()) - From;
    if (Length > New.size())
      All.erase(All.begin() + From + New.size(), All.begin() + From + Length);
    else
      All.insert(All.begin() + From + Length, New.begin() + Length, New.end());
    std::copy_n(New.begin(), std::min(Length, New.size()), All.begin() + From);
  }

  template <typename Element> ArrayRef<Element> of(const std::vector<Element> &All) const {
    return ArrayRef<Element>(All).take_front(To).drop_front(From);
  }

  size_t From = 0, To = SIZE_MAX;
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
  void update(Entity &Changed, ArrayRef<uint64_t> New, Effect What, size_t Instructions, function_ref<StringRef(size_t)> Text,
              function_ref<std::optional<size_t>(size_t)> Former = nullptr, Stretch Replaced = {}) {
    ArrayRef<uint64_t> Old = Changed.Hashes;
    size_t OldFrom = Replaced.From, OldTo = std::min(Replaced.To, Old.size()), NewFrom = 0, NewTo = New.size();
    while (OldFrom < OldTo && NewFrom < NewTo && Old[OldFrom] == New[NewFrom])
      ++OldFrom, ++NewFrom;
    while (OldFrom < OldTo && NewFrom < NewTo && Old[OldTo - 1] == New[NewTo - 1])
      --OldTo, --NewTo;
    Fields Edits;
    DenseMap<uint64_t, uint32_t> Positions(OldTo - OldFrom);
    for (size_t Index = OldFrom; Index < OldTo; ++Index)
      Positions.try_emplace(Old[Index], Index);
    size_t Start = 0, End = OldFrom;
    auto KeepFrom = [&](size_t Next) {
      if (End > Start)
        Edits.item().number(0).number(Start).number(End - Start);
      Start = End = Next;
    };
    for (size_t Index = NewFrom; Index < NewTo; ++Index) {
      if (End >= Old.size() || Old[End] != New[Index]) {
        auto Found = Positions.find(New[Index]);
        KeepFrom(Found == Positions.end() ? End : Found->second);
        if (Found == Positions.end()) {
          if (std::optional<size_t> Rewritten = Former ? Former(Index) : std::nullopt)
            Edits.item().number(0).number(Replaced.From + *Rewritten).number(0);
          Edits.item().number(1).text(Text(Index));
          continue;
        }
      }
      ++End;
    }
    if (End != OldTo)
      KeepFrom(OldTo);
    End = Old.size();
    KeepFrom(0);
    Replaced.replace(Changed.Hashes, New);
    send(Changed, What, Instructions, Edits);
  }

  size_t versions() const { return Versions; }

private:
  void send(const Entity &Changed, Effect What, size_t Instructions, const Fields &Edits) {
    Fields Event = event(EventKind::Version);
    Event.number(Changed.Number).number(What).number(Instructions).number(Changed.KeepsText);
    Out.send(Changed.KeepsText ? Event.list(Edits) : Event);
    ++Versions;
  }

  Stream &Out;
  size_t Entities = 0, Versions = 0;
};
} // namespace
