// Finds what has changed in a module since it last looked, and sends the new versions.
#pragma once

#include "LoopCheck.h"
#include "Prefetch.h"
#include "Tables.h"

namespace {
class Tracker {
public:
  Tracker(const Module &M, Stream &Out)
      : M(M), Writer(Out), Symbols(M, Writer), Defined(M.getContext()),
        Print(Defined, [this](const Value &V) { return lastingNumber(V); }),
        Rest(Writer, Defined, Print, [this](const MDNode &Node) { return fingerprint(true).node(Node); }) {}

  // To be called when a pass starts: from now on nothing is known to be as it was sent.
  void doubt() { ++Clock; }

  Symbol &symbolOf(const Function &F) {
    if (!Symbols.find(F))
      drain();
    return *Symbols.find(F);
  }

  // Checks the functions of a unit. With Widely, also the surface of all that they refer to.
  void check(ArrayRef<Symbol *> Unit, bool Widely) {
    for (Symbol *Member : Unit) {
      if (Widely)
        glanceAtReferences(*Member);
      if (Member->CheckedAt != Clock)
        enqueue(*Member);
    }
    drain();
  }

  // For LLVM's loop passes, which keep to their loop. In a large function, only a change there or
  // a claim of one leads to a check of the rest.
  void checkLoop(Symbol &Owner, const Loop &L) {
    Referenced.clear();
    bool IsLarge = Owner.global() && Owner.Instructions > LargeFunction;
    if (IsLarge && Loops.isAsSent(Owner, L, fingerprint(Owner.Sent.KeepsText)) && !Symbols.isStale())
      Owner.GlancedAt = Clock;
    else
      check(&Owner, false);
  }

  // Whether `checkLoop` has just vouched for the function, which is enough for another such pass.
  bool isGlancedAt(const Symbol &Owner) const { return Owner.GlancedAt == Clock; }

  void checkEverything() {
    if (SweptAt == Clock)
      return;
    SweptAt = Clock;
    Rest.checkHeader(M);
    relist();
    bool TypesChanged = Rest.checkTypes();
    for (Symbol *Member : Symbols.living()) {
      if (TypesChanged)
        std::fill(Member->Sent.Hashes.begin(), Member->Sent.Hashes.end(), 0);
      enqueue(*Member);
    }
    drain();
    Rest.checkMetadata(M);
    Rest.sendNew();
  }

  size_t instructions() const { return Instructions; }
  size_t changes() const { return Writer.changes(); }
  size_t clock() const { return Clock; }
  EntityWriter &writer() { return Writer; }
  // In the order of their numbers.
  ArrayRef<const MDNode *> metadata() const { return Defined.Nodes; }

  // The symbols that were found changed since this was last called.
  std::vector<Symbol *> takeTouched() { return std::exchange(Touched, {}); }

private:
  static constexpr size_t LargeFunction = 200;
  // A smaller function stays in the processor's cache from one pass to the next.
  static constexpr size_t CachedFunction = 500;

  struct Identity {
    uint64_t local(const Value *V) const { return reinterpret_cast<uintptr_t>(V); }
    uint64_t global(const GlobalValue &Global) const {
      Symbol *Known = Self.Symbols.find(Global);
      if (Known)
        Self.Referenced.push_back(Known);
      return Known ? Known->NameHash : 0;
    }
    Tracker &Self;
  };

  // Hashes each value as the one that stood in its place before.
  struct FormerIdentity : Identity {
    FormerIdentity(Tracker &Self, const DenseMap<const void *, const void *> &Former) : Identity{Self}, Former(Former) {}
    uint64_t local(const Value *V) const {
      const void *Replaced = Former.lookup(V);
      return reinterpret_cast<uintptr_t>(Replaced ? Replaced : V);
    }
    const DenseMap<const void *, const void *> &Former;
  };

  Fingerprint<Identity> fingerprint(bool ForText) { return {{*this}, ForText}; }

  void enqueue(Symbol &Suspect) {
    if (!std::exchange(Suspect.IsQueued, true))
      Queue.push_back(&Suspect);
  }

  void drain() {
    for (size_t Next = 0; Next < Queue.size() || Symbols.isStale();) {
      if (Symbols.isStale())
        relist();
      else if (!Queue[Next]->global() || compare(*Queue[Next]))
        ++Next;
    }
    for (Symbol *Checked : Queue)
      Checked->IsQueued = false;
    Queue.clear();
    Rest.sendNew();
  }

  void relist() {
    bool IsFirst = Symbols.living().empty();
    for (Symbol *New : Symbols.relist([&](Symbol &Gone) { Instructions -= std::exchange(Gone.Instructions, 0); })) {
      enqueue(*New);
      if (!IsFirst)
        enqueueUsers(*New->global());
    }
    Rest.checkComdats(M);
  }

  // A pass that replaces or renames a global also changes its users, wherever they are.
  void enqueueUsers(const Value &Used) {
    for (const User *Using : Used.users()) {
      const auto *I = dyn_cast<Instruction>(Using);
      const GlobalValue *Owner = I && I->getParent() ? I->getFunction() : dyn_cast<GlobalValue>(Using);
      if (Owner && Owner->getParent() == &M)
        enqueue(*Symbols.find(*Owner));
      else if (!Owner && !I)
        enqueueUsers(*Using);
    }
  }

  static uint64_t surfaceOf(const GlobalValue &Global) {
    Hash H = Fingerprint<Identity>::surface(Global);
    const auto *F = dyn_cast<Function>(&Global);
    if (F && !F->empty() && !F->front().empty())
      H.add(&F->back()).add(&F->front().front()).add(uint64_t{F->front().front().getOpcode()});
    else if (!F && Global.getNumOperands() > 0)
      H.add(Global.getOperand(0));
    return H.value();
  }

  // A function pass may still align a global or annotate a callee, and the inliner empties callees.
  void glanceAtReferences(const Symbol &User) {
    for (Symbol *Used : User.References)
      if (Used->global() && !Used->IsQueued && Used->Surface != surfaceOf(*Used->global()))
        enqueue(*Used);
  }

  // Returns false if the symbols have to be listed again first.
  bool compare(Symbol &Current) {
    const GlobalValue &Global = *Current.global();
    if (Global.getName() != Current.Name || Global.getParent() != &M) {
      Symbols.markStale();
      return false;
    }
    bool IsCached = std::exchange(LastCompared, &Current) == &Current && Current.Instructions < CachedFunction;
    if (const auto *F = dyn_cast<Function>(&Global); F && !IsCached)
      prefetch(*F, Current.Items);
    size_t Count = collectItems(Global, Current.Sent.KeepsText);
    if (Symbols.isStale())
      return false;
    Current.CheckedAt = Clock;
    if (Hashes == Current.Sent.Hashes)
      return true;

    glanceAtReferences(Current);
    Effect What = printsAsBefore(Current) ? Effect::Bookkeeping : Effect::Changed;
    Writer.update(Current.Sent, Hashes, What, Count,
                  [&](size_t Index) { return Print.item(Global, Items[Index], Current.Sent.KeepsText); });
    Touched.push_back(&Current);
    Instructions += Count - std::exchange(Current.Instructions, Count);
    Current.Items = Items;
    Loops.forget(Current);
    Current.Surface = surfaceOf(Global);
    Current.References.clear();
    SmallPtrSet<Symbol *, 32> Seen;
    for (Symbol *Used : Referenced)
      if (Seen.insert(Used).second)
        Current.References.push_back(Used);
    return true;
  }

  // Fills Items, Hashes and Referenced, and returns the number of instructions.
  size_t collectItems(const GlobalValue &Global, bool ForText) {
    Items.clear(), Hashes.clear(), Referenced.clear();
    auto Hasher = fingerprint(ForText);
    size_t Count = 0;
    auto Add = [&](Item Next, uint64_t Hashed) {
      Items.emplace_back() = {Next.Address, Next.What};
      Hashes.push_back(Hashed);
      Count += Next.What == Item::Instruction;
    };
    Add({&Global, Item::Header}, Hasher.symbol(Global));
    const auto *F = dyn_cast<Function>(&Global);
    if (!F || F->empty())
      return 0;
    for (const BasicBlock &Block : *F)
      Hasher.block(Block, Add);
    Add({nullptr, Item::Closing}, 0);
    return Count;
  }

  // Passes often replace an instruction with an equal one, which no reader would call a change.
  bool printsAsBefore(const Symbol &Current) {
    if (Items.size() != Current.Items.size())
      return false;
    DenseMap<const void *, const void *> Former;
    for (size_t Index = 0; Index < Items.size(); ++Index)
      if (Items[Index].Address != Current.Items[Index].Address)
        Former[Items[Index].Address] = Current.Items[Index].Address;
    if (Former.empty())
      return false;
    Fingerprint<FormerIdentity> Hasher({*this, Former}, Current.Sent.KeepsText);
    for (size_t Index = 0; Index < Items.size(); ++Index)
      if (Hasher.item(Items[Index]) != Current.Sent.Hashes[Index])
        return false;
    return true;
  }

  // The number that an unnamed value keeps for the whole run.
  size_t lastingNumber(const Value &V) {
    const auto *Block = isa<Instruction>(V) ? cast<Instruction>(V).getParent() : dyn_cast<BasicBlock>(&V);
    const GlobalValue *Owner = Block               ? Block->getParent()
                               : isa<Argument>(V) ? cast<Argument>(V).getParent()
                                                  : dyn_cast<GlobalValue>(&V);
    Symbol *Known = Owner && (Owner->getParent() == &M || Owner->getParent() == &Defined.Stage) ? Symbols.find(*Owner) : nullptr;
    // Only broken IR uses a value that is in no function.
    if (!Known)
      return UINT32_MAX;
    if (Owner == &V)
      return Symbols.numberOf(*Known);
    return Known->LocalNumbers.try_emplace(&V, Known->LocalNumbers.size()).first->second;
  }

  const Module &M;
  EntityWriter Writer;
  SymbolTable Symbols;
  Definitions Defined;
  Printer Print;
  Tables Rest;
  LoopCheck Loops;
  size_t Clock = 1, SweptAt = 0, Instructions = 0;
  std::vector<Symbol *> Queue, Touched;
  const Symbol *LastCompared = nullptr;
  // Of the symbol being compared.
  std::vector<Item> Items;
  std::vector<uint64_t> Hashes;
  std::vector<Symbol *> Referenced;
};
} // namespace
