// The module's functions and globals, followed through creation, renaming and deletion.
#pragma once

#include "Entity.h"
#include "Fingerprint.h"
#include "Locals.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/ValueSymbolTable.h"
#include <array>
#include <deque>

namespace PASSLENS_NAMESPACE {
class SymbolTable;

// A global under one name. A renamed global becomes another symbol, and a function that takes over
// another's name continues its symbol.
struct Symbol final : CallbackVH {
  explicit Symbol(SymbolTable &Table);

  // Null once the symbol is gone.
  const GlobalValue *global() const { return cast_or_null<GlobalValue>(getValPtr()); }
  void deleted() override;
  void allUsesReplacedWith(Value *) override;
  std::string entityName() const;

  SymbolTable &Table;
  std::string Name;
  uint64_t NameHash = 0;
  Entity Sent;
  std::vector<Item> Items;
  size_t Instructions = 0;
  // Changes when a pass edits the header or empties the body.
  uint64_t Surface = 0;
  // The symbols that it referred to when it last changed.
  std::vector<Symbol *> References;
  // The symbols that have held the address of one of its blocks.
  SetVector<Symbol *> BlockHolders;
  Locals Values;
  // When it was last found in the module, and last compared with what was sent: whole, and around a loop.
  size_t ListedAt = 0, CheckedAt = 0, GlancedAt = 0;
  // When it was last put in another's references.
  size_t ReferencedAt = 0;
  bool IsQueued = false, IsFunction = false, IsInMetadata = false;
};

class SymbolTable {
public:
  SymbolTable(const Module &M, EntityWriter &Writer, std::function<void(Symbol &)> OnLocalDeleted)
      : OnLocalDeleted(std::move(OnLocalDeleted)), M(M), Writer(Writer), Order(Writer.introduce(EntityKind::Order, "")) {}

  // Null for a global that has appeared since the last listing.
  Symbol *find(const GlobalValue &Global) {
    Symbol *Found = ByAddress.lookup(&Global);
    if (!Found)
      Unknown.insert(&Global);
    return Found;
  }

  void markStale() { IsStale = true; }
  bool isStale() const { return IsStale || !Unknown.empty() || M.getValueSymbolTable().size() != NamedCount; }
  ArrayRef<Symbol *> living() const { return Living; }

  // Reports the symbols that are gone, calling OnGone for each, and returns the new ones.
  std::vector<Symbol *> relist(function_ref<void(Symbol &)> OnGone) {
    ++Listings;
    std::vector<std::pair<const GlobalValue *, Symbol *>> Listed;
    forEachList([&](size_t Kind, const auto &Globals) {
      for (const GlobalValue &Global : Globals) {
        Symbol *Known = ByAddress.lookup(&Global);
        Listed.emplace_back(&Global, Known && Known->Name == Global.getName() ? Known : nullptr);
        if (Listed.back().second)
          Known->ListedAt = Listings;
      }
      Ends[Kind] = Listed.size();
    });

    // These go first, as a new symbol may have taken one's name.
    DenseMap<const GlobalValue *, Symbol *> Continued;
    for (Symbol *Old : Living) {
      if (Old->ListedAt == Listings)
        continue;
      if (Old->global())
        forget(*Old);
      const Function *Successor = Old->IsFunction ? M.getFunction(Old->Name) : nullptr;
      if (Successor && keepsText(*Successor) == Old->Sent.KeepsText) {
        Continued[Successor] = Old;
      } else {
        OnGone(*Old);
        retire(*Old);
      }
    }
    std::vector<Symbol *> New;
    Living.clear();
    for (const auto &Entry : Listed) {
      Living.push_back(Entry.second ? Entry.second : &adopt(*Entry.first, Continued.lookup(Entry.first)));
      if (!Entry.second)
        New.push_back(Living.back());
    }
    sendOrder({}, Living);
    NamedCount = M.getValueSymbolTable().size();
    IsStale = false;
    Unknown.clear();
    return New;
  }

  // Reports and returns the globals that were added at the ends of the module's lists, as a pass on a function
  // adds them. Listing all for each would be quadratic. Returns none if anything else seems to have happened.
  std::vector<Symbol *> listAppended() {
    std::array<std::vector<const GlobalValue *>, ListCount> Added;
    size_t Named = NamedCount, Recognised = 0;
    bool IsOnlyAppended = !IsStale;
    forEachList([&](size_t Kind, const auto &Globals) {
      Symbol *Last = nullptr;
      for (const GlobalValue &Global : reverse(Globals)) {
        if (!IsOnlyAppended || (Last = ByAddress.lookup(&Global)))
          break;
        Added[Kind].push_back(&Global);
        Named += Global.hasName();
        Recognised += Unknown.count(&Global);
        // Its name may have been taken from another global.
        IsOnlyAppended &= !Names.count(Global.getName());
      }
      IsOnlyAppended &= Last == (Ends[Kind] > (Kind ? Ends[Kind - 1] : 0) ? Living[Ends[Kind] - 1] : nullptr);
    });
    std::vector<Symbol *> New;
    if (!IsOnlyAppended || Named != M.getValueSymbolTable().size() || Recognised != Unknown.size())
      return New;
    for (size_t Kind = 0; Kind < ListCount; ++Kind) {
      Ends[Kind] += New.size();
      for (const GlobalValue *Global : reverse(Added[Kind]))
        New.push_back(&adopt(*Global, nullptr));
      ArrayRef<Symbol *> OfKind = ArrayRef<Symbol *>(New).take_back(Added[Kind].size());
      Stretch End{Ends[Kind], Ends[Kind]};
      End.replace(Living, OfKind);
      sendOrder(End, OfKind);
      Ends[Kind] += Added[Kind].size();
    }
    NamedCount = Named;
    Unknown.clear();
    return New;
  }

  void forget(Symbol &Gone) {
    ByAddress.erase(Gone.global());
    Gone.setValPtr(nullptr);
    HasOutdatedMetadata |= Gone.IsInMetadata;
    IsStale = true;
  }

  size_t numberOf(const Symbol &Unnamed) const { return UnnamedNumbers.lookup(&Unnamed); }

  const std::function<void(Symbol &)> OnLocalDeleted;
  // Set when a symbol that metadata names is replaced, renamed or deleted.
  bool HasOutdatedMetadata = false;

private:
  static constexpr size_t ListCount = 4;

  // In the order in which LLVM prints them.
  template <typename Visitor> void forEachList(Visitor Visit) const {
    Visit(0, M.globals()), Visit(1, M.aliases()), Visit(2, M.ifuncs()), Visit(3, M.functions());
  }

  void sendOrder(Stretch Replaced, ArrayRef<Symbol *> New) {
    std::vector<uint64_t> Hashes;
    for (const Symbol *Next : New)
      Hashes.push_back(Next->NameHash);
    std::string Line;
    auto Text = [&](size_t Index) -> StringRef { return Line = "@" + New[Index]->entityName(); };
    if (!Replaced.of(Order.Hashes).equals(Hashes))
      Writer.update(Order, Hashes, Effect::Changed, 0, Text, nullptr, Replaced);
  }

  static bool keepsText(const GlobalValue &Global) {
    const std::vector<std::string> &Only = Settings::get().OnlyFunctions;
    bool IsWanted = Only.empty() || !isa<Function>(Global) || Global.isDeclaration() || is_contained(Only, Global.getName());
    return IsWanted && !Settings::get().NoIR;
  }

  Symbol &adopt(const GlobalValue &Global, Symbol *Continued) {
    Symbol &New = Continued ? *Continued : All.emplace_back(*this);
    New.setValPtr(const_cast<GlobalValue *>(&Global));
    ByAddress[&Global] = &New;
    if (Continued)
      return New;
    New.Name = Global.getName().str();
    if (New.Name.empty())
      UnnamedNumbers.try_emplace(&New, UnnamedNumbers.size());
    else
      Names.insert(New.Name);
    New.NameHash = Hash().add(New.entityName()).value();
    New.IsFunction = isa<Function>(Global);
    New.Sent = Writer.introduce(New.IsFunction ? EntityKind::Function : EntityKind::Global, New.entityName(), keepsText(Global));
    return New;
  }

  void retire(Symbol &Gone) {
    Writer.remove(Gone.Sent);
    Names.erase(Gone.Name);
    Gone.Items = {};
    Gone.References = {};
    Gone.BlockHolders.clear();
    Gone.Values.clear();
  }

  const Module &M;
  EntityWriter &Writer;
  Entity Order;
  // Symbols are never freed, so a reference to one is always safe.
  std::deque<Symbol> All;
  std::vector<Symbol *> Living;
  // Where the symbols of each of the module's lists end in Living.
  std::array<size_t, ListCount> Ends = {};
  DenseSet<StringRef> Names;
  // What `find` did not know since the last listing.
  SmallPtrSet<const GlobalValue *, 4> Unknown;
  DenseMap<const GlobalValue *, Symbol *> ByAddress;
  DenseMap<const Symbol *, size_t> UnnamedNumbers;
  size_t Listings = 0, NamedCount = 0;
  bool IsStale = true;
};

// What the other parts of the probe need of the tracker.
class RecordedIR {
public:
  virtual Symbol &symbolOf(const Function &F) = 0;
  virtual EntityWriter &writer() = 0;
  virtual size_t instructions() const = 0;
  // It advances whenever a pass may have changed something.
  virtual size_t clock() const = 0;
  // In the order of their numbers.
  virtual ArrayRef<const MDNode *> metadata() const = 0;
  // A node that has no number gets one, and is sent with the next check.
  virtual size_t numberOf(const MDNode &Node) = 0;
  virtual bool hasNumber(const MDNode &Node) = 0;
  // Whether a value of F that was sent lives at this address.
  virtual bool follows(const Function &F, const Value *Address) = 0;
  // Its name, or `#` and its lasting number.
  virtual std::string storedName(const BasicBlock &Block) = 0;

protected:
  ~RecordedIR() = default;
};

inline Symbol::Symbol(SymbolTable &Table) : Table(Table), Values([this] { this->Table.OnLocalDeleted(*this); }) {}
inline void Symbol::deleted() { Table.forget(*this); }
inline void Symbol::allUsesReplacedWith(Value *) { Table.HasOutdatedMetadata |= IsInMetadata; }

// A name that could be taken for an unnamed symbol's, or for another name's escape, starts with an escape.
inline std::string Symbol::entityName() const {
  if (Name.empty())
    return "#" + std::to_string(Table.numberOf(*this));
  StringRef Rest = StringRef(Name).drop_front();
  if (Name.front() == '#' && (all_of(Rest, isDigit) || Rest == "start" || Rest == "end"))
    return "\\23" + Rest.str();
  return Name.front() == '\\' ? "\\5C" + Rest.str() : Name;
}
} // namespace
