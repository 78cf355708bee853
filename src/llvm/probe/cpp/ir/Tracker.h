// Finds what has changed in a module since it last looked, and sends the new versions.
#pragma once

#include "LoopSurroundings.h"
#include "Prefetch.h"
#include "Succession.h"
#include "Tables.h"

namespace PASSLENS_NAMESPACE {
class Tracker final : public RecordedIR {
public:
  Tracker(const Module &M, Stream &Out)
      : M(M), Writer(Out), Symbols(M, Writer, [this](Symbol &Owner) { enqueue(Owner); }), Defined(M.getContext()),
        Print(Defined, [this](const Value &V) { return lastingNumber(V); }),
        Rest(Writer, Defined, Print, [this](const MDNode &Node) { return hashNode(Node); }) {}

  // To be called when a pass starts: from now on nothing is known to be as it was sent.
  void doubt() { ++Clock; }

  Symbol &symbolOf(const Function &F) override {
    if (!Symbols.find(F))
      drain();
    return *Symbols.find(F);
  }

  // Checks the functions of a unit. With Widely, also the surface of all that they refer to.
  void check(ArrayRef<Symbol *> Unit, bool Widely) {
    for (Symbol *Member : Unit) {
      if (Widely)
        glanceAt(Member->References);
      if (Member->CheckedAt != Clock)
        enqueue(*Member);
    }
    drain();
  }

  // For before one of LLVM's loop passes. Returns whether the checks around the loop may follow.
  bool findSurroundings(const Symbol &Owner, const Loop &L, bool IsWide) { return Loops.find(Owner, L, IsWide); }

  // Returns whether nothing there has changed, nor anything else that is known of.
  bool isAsSentAroundLoop(Symbol &Owner) {
    if (!Owner.global() || !Queue.empty())
      return false;
    Referenced.clear();
    LoopSurroundings::Difference Found = Loops.compare(fingerprint(Owner.Sent.KeepsText), false);
    bool IsAsSent = Found.IsContained && !Found.Changed && !Symbols.isStale();
    if (IsAsSent)
      Owner.GlancedAt = Clock;
    return IsAsSent;
  }

  // Sends what has changed there. Returns false if it had to check the whole function.
  bool checkAroundLoop(Symbol &Owner) {
    OnlyAroundLoop = &Owner;
    enqueue(Owner);
    drain();
    OnlyAroundLoop = nullptr;
    return Owner.CheckedAt != Clock;
  }

  // Whether a check around a loop has just vouched for the function.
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
    Symbols.HasOutdatedMetadata = true;
    drain();
  }

  size_t instructions() const override { return Instructions; }
  size_t clock() const override { return Clock; }
  EntityWriter &writer() override { return Writer; }
  ArrayRef<const MDNode *> metadata() const override { return Defined.Nodes; }
  size_t numberOf(const MDNode &Node) override { return Defined.note(Node), Defined.numberOf(Node); }
  bool hasNumber(const MDNode &Node) override { return Defined.numberOf(Node) >= 0; }

  bool follows(const Function &F, const Value *Address) override {
    const Symbol *Owner = Symbols.find(F);
    return Owner && Owner->Values.follows(Address);
  }

  std::string storedName(const BasicBlock &Block) override {
    return Block.hasName() ? Block.getName().str() : "#" + std::to_string(lastingNumber(Block));
  }

  // About how many hashes `checkEverything` takes.
  size_t size() const { return Instructions + Symbols.living().size() + Defined.Nodes.size(); }
  // How often the tables of the module were found changed.
  size_t tableChanges() const { return Rest.changes(); }

  void checkNamed(StringRef Name) {
    const GlobalValue *Global = M.getNamedValue(Name);
    if (Symbol *Known = Global ? Symbols.find(*Global) : nullptr; Known && Known->CheckedAt != Clock)
      enqueue(*Known);
    drain();
  }

  // The symbols that were found changed since this was last called.
  std::vector<Symbol *> takeTouched() { return std::exchange(Touched, {}); }

private:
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
    // Such a block is often another function's, whose changes must then lead here.
    uint64_t addressed(const BasicBlock &Block) const {
      if (Symbol *Owner = Self.ownerOf(Block); Owner && Self.LastCompared)
        Owner->BlockHolders.insert(Self.LastCompared);
      return Self.lastingNumber(Block);
    }
    Tracker &Self;
  };

  // Hashes a value otherwise if it has the address of a deleted one.
  struct RenewedIdentity : Identity {
    RenewedIdentity(Tracker &Self, const Locals &Followed) : Identity{Self}, Followed(Followed) {}
    uint64_t local(const Value *V) const { return reinterpret_cast<uintptr_t>(V) + Followed.wasDeleted(V); }
    const Locals &Followed;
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

  uint64_t hashNode(const MDNode &Node) {
    Referenced.clear();
    uint64_t Hashed = fingerprint(true).node(Node);
    for (Symbol *Named : Referenced)
      Named->IsInMetadata = true;
    return Hashed;
  }

  void enqueue(Symbol &Suspect) {
    if (!std::exchange(Suspect.IsQueued, true))
      Queue.push_back(&Suspect);
  }

  void drain() {
    for (size_t Next = 0; Next < Queue.size() || Symbols.isStale();) {
      if (Symbols.isStale())
        listChanges();
      else if (!Queue[Next]->global() || compare(*Queue[Next]))
        Queue[Next++]->IsQueued = false;
    }
    Queue.clear();
    Rest.sendNew();
    if (std::exchange(Symbols.HasOutdatedMetadata, false)) {
      Rest.checkMetadata(M);
      Rest.sendNew();
    }
  }

  void listChanges() {
    std::vector<Symbol *> Appended = Symbols.listAppended();
    if (Appended.empty())
      return relist();
    for (Symbol *New : Appended) {
      enqueue(*New);
      enqueueUsers(*New->global());
    }
    if (any_of(Appended, [](const Symbol *New) { return New->global()->hasComdat(); }))
      Rest.checkComdats(M);
  }

  void relist() {
    bool IsFirst = Symbols.living().empty();
    auto Retire = [&](Symbol &Gone) {
      Instructions -= std::exchange(Gone.Instructions, 0);
      enqueueBlockHolders(Gone);
    };
    for (Symbol *New : Symbols.relist(Retire)) {
      enqueue(*New);
      if (!IsFirst)
        enqueueUsers(*New->global());
    }
    Rest.checkComdats(M);
  }

  void enqueueBlockHolders(const Symbol &Owner) {
    for (Symbol *Holder : Owner.BlockHolders)
      if (Holder != &Owner)
        enqueue(*Holder);
  }

  // A pass that replaces or renames a global also changes its users, wherever they are.
  void enqueueUsers(const Value &Used) {
    for (const User *Using : Used.users()) {
      const auto *I = dyn_cast<Instruction>(Using);
      const GlobalValue *Owner = I && I->getParent() ? I->getFunction() : dyn_cast<GlobalValue>(Using);
      if (Symbol *Known = Owner && Owner->getParent() == &M ? Symbols.find(*Owner) : nullptr)
        enqueue(*Known);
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
  void glanceAt(ArrayRef<Symbol *> References) {
    for (Symbol *Used : References)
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
    if (&Current == OnlyAroundLoop && Current.GlancedAt == Clock)
      return true;
    bool IsWhole = &Current != OnlyAroundLoop || !collectAroundLoop(Current);
    if (const auto *F = dyn_cast<Function>(&Global); F && IsWhole && !IsCached)
      prefetch(*F, Current.Items);
    if (IsWhole)
      collectItems(Global, Current.Sent.KeepsText);
    if (Symbols.isStale())
      return false;
    (IsWhole ? Current.CheckedAt : Current.GlancedAt) = Clock;
    bool IsSame = Replaced.of(Current.Sent.Hashes).equals(Hashes), HasRenewed = hasRenewedValues(Current);
    if (!IsSame || HasRenewed) {
      Effect What = IsSame || printsAsBefore(Current) ? Effect::Bookkeeping : Effect::Changed;
      if (HasRenewed)
        outdateRenewedItems(Current);
      send(Current, What, IsWhole);
    }
    Current.Values.forgetDeleted();
    // A pass on a function may edit this node in place.
    if (const DISubprogram *Described = Current.IsFunction ? cast<Function>(Global).getSubprogram() : nullptr)
      Rest.checkNode(*Described);
    return true;
  }

  void send(Symbol &Current, Effect What, bool IsWhole) {
    const GlobalValue &Global = *Current.global();
    glanceAt(IsWhole ? Current.References : Referenced);
    enqueueBlockHolders(Current);
    ArrayRef<Item> Old = Replaced.of(Current.Items);
    std::optional<Succession> Matched;
    if (Current.Sent.KeepsText && Current.IsFunction)
      Matched.emplace(Old, Items, Current.Values);
    auto Text = [&](size_t Index) {
      if (Matched)
        follow(Items[Index], Current);
      return Print.item(Global, Items[Index], Current.Sent.KeepsText);
    };
    auto Former = [&](size_t Index) { return Matched ? Matched->formerIndex(Index) : std::nullopt; };
    size_t Count = IsWhole ? countOf(Items) : Current.Instructions + countOf(Items) - countOf(Old);
    Writer.update(Current.Sent, Hashes, What, Count, Text, Former, Replaced);
    if (What == Effect::Changed)
      Touched.push_back(&Current);
    Instructions += Count - std::exchange(Current.Instructions, Count);
    Replaced.replace<Item>(Current.Items, Items);
    Current.Surface = surfaceOf(Global);
    if (IsWhole)
      Current.References.clear();
    ++Sendings;
    for (Symbol *Used : Referenced)
      if (std::exchange(Used->ReferencedAt, Sendings) != Sendings)
        Current.References.push_back(Used);
  }

  static size_t countOf(ArrayRef<Item> Some) { return count_if(Some, [](Item Each) { return Each.IsCounted; }); }

  static void follow(Item Sent, Symbol &Owner) {
    if (Sent.isValue())
      Owner.Values.follow(*static_cast<const Value *>(Sent.Address));
    else if (Sent.What == Item::Header && !Owner.global()->isDeclaration())
      for (const Argument &Parameter : cast<Function>(Owner.global())->args())
        Owner.Values.follow(Parameter);
  }

  // Whether a value of the function has the address of one that was deleted since the last comparison.
  bool hasRenewedValues(const Symbol &Current) const {
    const Locals &Followed = Current.Values;
    if (!Followed.hasDeleted() || !Current.Sent.KeepsText || Current.global()->isDeclaration())
      return false;
    return any_of(Items, [&](Item Next) { return Next.isValue() && Followed.wasDeleted(Next.Address); }) ||
           any_of(cast<Function>(Current.global())->args(), [&](const Argument &Next) { return Followed.wasDeleted(&Next); });
  }

  // Such a value and its users can have the hashes of items that are gone, and must not be kept as those.
  void outdateRenewedItems(Symbol &Current) {
    Fingerprint<RenewedIdentity> Hasher({*this, Current.Values}, true);
    DenseSet<uint64_t> Misleading;
    for (size_t Index = 0; Index < Items.size(); ++Index)
      if (Hasher.item(Items[Index]) != Hashes[Index])
        Misleading.insert(Hashes[Index]);
    for (const uint64_t &Sent : Replaced.of(Current.Sent.Hashes))
      if (Misleading.count(Sent))
        const_cast<uint64_t &>(Sent) = Hash().add(Sent).value();
  }

  // These fill Items, Hashes, Referenced and Replaced.
  void collectItems(const GlobalValue &Global, bool ForText) {
    startCollecting({});
    collect({&Global, Item::Header}, fingerprint(ForText).symbol(Global));
    const auto *F = dyn_cast<Function>(&Global);
    if (!F || F->empty())
      return;
    collectBlocks(&F->front(), nullptr, ForText);
    collect({nullptr, Item::Closing}, 0);
  }

  // Returns false if the change reaches further.
  bool collectAroundLoop(const Symbol &Owner) {
    LoopSurroundings::Difference Found = Loops.compare(fingerprint(Owner.Sent.KeepsText), Owner.Values.hasDeleted());
    startCollecting(Found.Changed ? Found.Changed->Sent : Stretch{0, 0});
    if (Found.Changed && Found.IsContained)
      collectBlocks(Loops.first(*Found.Changed), Found.Changed->After, Owner.Sent.KeepsText);
    return Found.IsContained;
  }

  void startCollecting(Stretch Old) {
    Items.clear(), Hashes.clear(), Referenced.clear();
    Replaced = Old;
  }

  void collectBlocks(const BasicBlock *Block, const BasicBlock *End, bool ForText) {
    auto Hasher = fingerprint(ForText);
    for (; Block != End; Block = Block->getNextNode())
      Hasher.block(*Block, [&](Item Next, uint64_t Hashed) { collect(Next, Hashed); });
  }

  void collect(Item Next, uint64_t Hashed) {
    Items.emplace_back() = {Next.Address, Next.What, Next.IsCounted};
    Hashes.push_back(Hashed);
  }

  // Passes often replace an instruction with an equal one, which no reader would call a change.
  bool printsAsBefore(const Symbol &Current) {
    ArrayRef<Item> Old = Replaced.of(Current.Items);
    if (Items.size() != Old.size())
      return false;
    DenseMap<const void *, const void *> Former;
    for (size_t Index = 0; Index < Items.size(); ++Index)
      if (Items[Index].Address != Old[Index].Address)
        Former[Items[Index].Address] = Old[Index].Address;
    if (Former.empty())
      return false;
    Fingerprint<FormerIdentity> Hasher({*this, Former}, Current.Sent.KeepsText);
    for (size_t Index = 0; Index < Items.size(); ++Index)
      if (Hasher.item(Items[Index]) != Current.Sent.Hashes[Replaced.From + Index])
        return false;
    return true;
  }

  // Null for a value that is in no function, which only broken IR uses.
  Symbol *ownerOf(const Value &V) {
    const auto *Block = isa<Instruction>(V) ? cast<Instruction>(V).getParent() : dyn_cast<BasicBlock>(&V);
    const GlobalValue *Owner = Block               ? Block->getParent()
                               : isa<Argument>(V) ? cast<Argument>(V).getParent()
                                                  : dyn_cast<GlobalValue>(&V);
    return Owner && (Owner->getParent() == &M || Owner->getParent() == &Defined.Stage) ? Symbols.find(*Owner) : nullptr;
  }

  // The number that an unnamed value keeps while it lives.
  size_t lastingNumber(const Value &V) {
    Symbol *Owner = ownerOf(V);
    return !Owner ? UINT32_MAX : isa<GlobalValue>(V) ? Symbols.numberOf(*Owner) : Owner->Values.numberOf(V);
  }

  const Module &M;
  EntityWriter Writer;
  SymbolTable Symbols;
  Definitions Defined;
  Printer Print;
  Tables Rest;
  LoopSurroundings Loops;
  size_t Clock = 1, SweptAt = 0, Instructions = 0, Sendings = 0;
  std::vector<Symbol *> Queue, Touched;
  Symbol *LastCompared = nullptr, *OnlyAroundLoop = nullptr;
  // Of the symbol being compared.
  std::vector<Item> Items;
  std::vector<uint64_t> Hashes;
  std::vector<Symbol *> Referenced;
  Stretch Replaced;
};
} // namespace
