// Prints what has changed of an operation. A module is printed in pieces, one for each symbol, so that a pass on
// one function costs only that function.
#pragma once

#include "Events.h"
#include "mlir/IR/AsmState.h"
#include <thread>

namespace PASSLENS_NAMESPACE {
inline StringRef symbolOf(Operation &Op) {
  mlir::Attribute Name = Op.getAttr("sym_name");
  return Name ? mlir::StringAttr(Name.getImpl()).getValue() : "";
}

inline bool isPiece(Operation &Op) {
  return Op.getNumResults() == 0 && Op.getNumOperands() == 0 && (!symbolOf(Op).empty() || nameOf(Op) == "builtin.module");
}

// Null unless the operation holds pieces.
inline mlir::Block *blockOfPieces(Operation &Op) {
  // A library with assertions marks the links that lead back, so a list may only be read forwards, and not by `empty`.
  if (Op.getNumRegions() != 1 || !hasSingleElement(Op.getRegion(0)))
    return nullptr;
  mlir::Block &Body = contentsOf(Op.getRegion(0).front());
  return Body.getNumArguments() == 0 && any_of(Body, isPiece) ? &Body : nullptr;
}

// All that the operation prints, without its regions. Names, types and attributes are unique, so addresses do.
inline uint64_t hashAlone(uint64_t Hash, Operation &Op) {
  Hash = mix(mix(mix(Hash, &Op), Op.getName().getAsOpaquePointer()), Op.getLoc().getAsOpaquePointer());
  Hash = mix(Hash, Op.getRawDictionaryAttrs().getAsOpaquePointer());
  if (isBorrowed()) {
    mlir::OperationFingerPrint Print(&Op, false);
    const void *Start;
    memcpy(&Start, Print.hash.data(), sizeof Start);
    Hash = mix(Hash, Start);
  } else if (Op.getPropertiesStorageSize() > 0) {
    Hash = mix(Hash, reinterpret_cast<void *>(size_t(Op.hashProperties())));
  }
  for (mlir::OpOperand &Operand : Op.getOpOperands())
    Hash = mix(Hash, Operand.get().getAsOpaquePointer());
  for (unsigned Index = 0; Index < Op.getNumResults(); ++Index)
    Hash = mix(Hash, Op.getResult(Index).getType().getAsOpaquePointer());
  for (mlir::BlockOperand &Successor : Op.getBlockOperands())
    Hash = mix(Hash, Successor.get());
  return Hash;
}

inline uint64_t hashWhole(uint64_t Hash, Operation &Op) {
  Hash = hashAlone(Hash, Op);
  for (mlir::Region &Region : Op.getRegions()) {
    for (mlir::Block &Block : Region) {
      Hash = mix(Hash, &Block);
      for (mlir::BlockArgument Argument : contentsOf(Block).getArguments())
        Hash = mix(mix(Hash, Argument.getAsOpaquePointer()), Argument.getType().getAsOpaquePointer());
      for (Operation &Inner : contentsOf(Block))
        Hash = hashWhole(Hash, Inner);
    }
    Hash = mix(Hash, &Region);
  }
  return Hash;
}

// Finds the operation that each printed line starts. MLIR's own map of lines has another layout in each version.
class LineMatcher {
public:
  // The lines have to come in order. Null for one that starts none.
  Operation *match(StringRef Line) {
    size_t Indent = Line.find_first_not_of(' '), Depth = Open.size();
    StringRef Rest = Line.substr(Indent);
    if (startsWith(Rest, "%"))
      Rest = Rest.split(" = ").second;
    Rest.consume_front("\"");
    StringRef Word = Rest.take_while([](char Letter) { return isAlnum(Letter) || StringRef("_.$-").contains(Letter); });
    while (Depth > 0 && Open[Depth - 1].Indent >= Indent)
      --Depth;
    if (Word.empty() || Depth == 0)
      return nullptr;
    // A custom form may leave out a terminator, or a whole region.
    Parent &Around = Open[Depth - 1];
    for (size_t At = Around.Next; At < Around.Children.size(); ++At)
      if (StringRef Name = nameOf(*Around.Children[At]); Name == Word || Name.split('.').second == Word) {
        Operation *Found = Around.Children[At];
        Around.Next = At + 1;
        Open.truncate(Depth);
        open(*Found, Indent);
        return Found;
      }
    return nullptr;
  }

  void open(Operation &Op, size_t Indent) {
    if (Op.getNumRegions() == 0)
      return;
    Parent &New = Open.emplace_back();
    New.Indent = Indent;
    for (mlir::Region &Region : Op.getRegions())
      for (mlir::Block &Block : Region)
        for (Operation &Inner : contentsOf(Block))
          New.Children.push_back(&Inner), New.Blocks.push_back(&Block);
  }

  // For a label, a number that lasts as long as its block. Else 0.
  uint32_t blockOf(StringRef Line) const {
    size_t Indent = Line.find_first_not_of(' ');
    auto Around = find_if(reverse(Open), [&](const Parent &One) { return One.Indent <= Indent; });
    bool IsLabel = startsWith(Line.substr(Indent), "^") && Around != Open.rend() && Around->Next < Around->Blocks.size();
    return IsLabel ? mix(0, Around->Blocks[Around->Next]) | 1 : 0;
  }

private:
  struct Parent {
    size_t Indent, Next = 0;
    std::vector<Operation *> Children;
    std::vector<mlir::Block *> Blocks;
  };
  SmallVector<Parent, 8> Open;
};

class Pieces {
public:
  Pieces(mlir::MLIRContext *Context, Stream &Out) : Reader(Context), Out(Out) {}

  bool has(Operation &Op) const { return Hashes.count(&Op); }

  // A custom printer may crash on invalid IR, so MLIR verifies first unless IsValid.
  Fields describe(Operation &Op, bool IsValid) { return describe(Op, IsValid, read(Op, IsValid)); }

  unsigned numberOf(Location Loc) {
    auto [Entry, IsNew] = Numbers.try_emplace(Loc.getAsOpaquePointer(), Numbers.size());
    if (IsNew)
      Out.send(event(MlirEvent::Location).list(Reader.chainOf(Loc)));
    return Entry->second;
  }

private:
  // The weights of a model would be stored again at each step.
  static constexpr int64_t LargestConstant = 1 << 16;

  struct Text {
    uint64_t Hash = 0;
    // Empty if the hash is the known one.
    std::string Lines;
    // For each line, the operation that it starts, or else the number of its label.
    std::vector<std::pair<Operation *, uint32_t>> Starts;
  };

  // It changes nothing, so threads may call it side by side.
  Text read(Operation &Op, bool IsValid) const {
    mlir::Block *Body = blockOfPieces(Op);
    Text Own;
    Own.Hash = Body ? hashAlone(0, Op) : hashWhole(0, Op);
    if (Body)
      for (Operation &Inner : *Body)
        Own.Hash = isPiece(Inner) ? mix(mix(Own.Hash, &Inner), symbolOf(Inner).data()) : hashWhole(Own.Hash, Inner);
    if (Hashes.lookup(&Op) != Own.Hash)
      Body ? printAround(Op, *Body, IsValid, Own) : print(Op, *stateOf(Op, IsValid), 0, Own);
    return Own;
  }

  // After a pass on the whole module, the host's other cores are idle.
  std::vector<Text> readAll(ArrayRef<Operation *> All, bool IsValid) const {
    constexpr size_t PiecesPerThread = 16;
    std::vector<Text> Texts(All.size());
    std::atomic<size_t> Next = 0;
    auto Work = [&] {
      for (size_t At; (At = Next++) < All.size();)
        Texts[At] = read(*All[At], IsValid);
    };
    std::vector<pthread_t> Helpers;
    bool MayShare = IsValid && All.size() >= 2 * PiecesPerThread && All[0]->getContext()->isMultithreadingEnabled();
    size_t Threads = MayShare ? std::min<size_t>(All.size() / PiecesPerThread, std::thread::hardware_concurrency()) : 1;
    auto Start = [](void *Shared) -> void * { return (*static_cast<decltype(Work) *>(Shared))(), nullptr; };
    for (pthread_t Made; Helpers.size() + 1 < Threads && pthread_create(&Made, nullptr, Start, &Work) == 0;)
      Helpers.push_back(Made);
    Work();
    for (pthread_t Helper : Helpers)
      pthread_join(Helper, nullptr);
    return Texts;
  }

  Fields describe(Operation &Op, bool IsValid, const Text &Own) {
    Fields Piece, Starts, Children;
    Hashes[&Op] = Own.Hash;
    Piece.number(reinterpret_cast<uintptr_t>(&Op)).text(nameOf(Op)).text(symbolOf(Op)).number(!Own.Lines.empty());
    for (auto [Started, Label] : Own.Starts)
      Starts.item().number(Started ? identityOf(*Started) : 0).number(Started ? numberOf(Started->getLoc()) : Label);
    if (!Own.Lines.empty())
      Piece.text(Own.Lines).list(Starts);
    std::vector<Operation *> Held;
    if (mlir::Block *Body = blockOfPieces(Op))
      for (Operation &Inner : make_filter_range(*Body, isPiece))
        Held.push_back(&Inner);
    std::vector<Text> Texts = readAll(Held, IsValid);
    for (size_t At = 0; At < Held.size(); ++At)
      Children.item().append(describe(*Held[At], IsValid, std::exchange(Texts[At], {})));
    return Piece.list(Children);
  }

  // A later version's flags may be larger.
  struct Flags : mlir::OpPrintingFlags {
    explicit Flags(bool IsValid) {
      useLocalScope().enableDebugInfo(false).elideLargeElementsAttrs(LargestConstant).printValueUsers(false);
      skipRegions(false).assumeVerified(IsValid);
    }
    char Room[256];
  };

  static std::unique_ptr<mlir::AsmState> stateOf(Operation &Op, bool IsValid) { return std::make_unique<mlir::AsmState>(&Op, Flags(IsValid)); }

  static std::string textOf(Operation &Op, mlir::AsmState &State) {
    std::string Printed;
    raw_string_ostream To(Printed);
    To.SetBufferSize(4096);
    Op.print(To, State);
    To.flush();
    return Printed;
  }

  static void addLine(StringRef Line, size_t Indent, Operation *Op, Text &To, uint32_t Label = 0) {
    To.Lines.append(Indent, ' ').append(Line.data(), Line.size()).push_back('\n');
    To.Starts.emplace_back(Op, Label);
  }

  static void print(Operation &Op, mlir::AsmState &State, size_t Indent, Text &To) {
    std::string Printed = textOf(Op, State);
    auto [Line, Rest] = StringRef(Printed).split('\n');
    LineMatcher Matcher;
    Matcher.open(Op, 0);
    for (addLine(Line, Indent, &Op, To); !Rest.empty();) {
      std::tie(Line, Rest) = Rest.split('\n');
      addLine(Line, Indent, Matcher.match(Line), To, Matcher.blockOf(Line));
    }
  }

  // A line that is only a tab stands for the next piece.
  static void printAround(Operation &Op, mlir::Block &Body, bool IsValid, Text &To) {
    mlir::AsmState Bare(Op.getContext(), Flags(true).skipRegions());
    std::string Shell = textOf(Op, Bare);
    auto [Start, End] = StringRef(Shell).rsplit("{...}");
    addLine((Start + "{").str(), 0, &Op, To);
    std::unique_ptr<mlir::AsmState> State;
    for (Operation &Inner : Body)
      if (isPiece(Inner))
        addLine("\t", 0, nullptr, To);
      else
        print(Inner, *(State ? State : State = stateOf(Op, IsValid)), 2, To);
    addLine(("}" + End.rtrim()).str(), 0, nullptr, To);
  }

  LocationReader Reader;
  Stream &Out;
  DenseMap<Operation *, uint64_t> Hashes;
  DenseMap<const void *, unsigned> Numbers;
};
} // namespace
