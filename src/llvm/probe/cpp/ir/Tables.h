// Keeps the entities that are not symbols up to date: the header, types, attributes and metadata.
#pragma once

#include "Entity.h"
#include "Printer.h"
#include <numeric>

namespace PASSLENS_NAMESPACE {
class Tables {
public:
  using NodeHasher = std::function<uint64_t(const MDNode &)>;

  Tables(EntityWriter &Writer, Definitions &Defined, Printer &Print, NodeHasher HashNode)
      : Writer(Writer), Defined(Defined), Print(Print), HashNode(std::move(HashNode)),
        Header(Writer.introduce(EntityKind::Header, "")), Types(Writer.introduce(EntityKind::Types, "")),
        Comdats(Writer.introduce(EntityKind::Comdats, "")), Groups(Writer.introduce(EntityKind::Attributes, "")),
        Named(Writer.introduce(EntityKind::NamedMetadata, "")) {}

  // Comes before any item is printed: how an address space is printed depends on the data layout.
  void checkHeader(const Module &M) {
    Module &Stage = Defined.Stage;
    Stage.setModuleIdentifier(M.getModuleIdentifier());
    Stage.setSourceFileName(M.getSourceFileName());
    Stage.setDataLayout(M.getDataLayout());
    Stage.setTargetTriple(M.getTargetTriple());
    Stage.setModuleInlineAsm(M.getModuleInlineAsm());
    std::string Text;
    raw_string_ostream Out(Text);
    Stage.print(Out, nullptr);
    replaceLines(Header, {StringRef(Out.str()).rtrim('\n').str()});
  }

  // Whether a type has lost or changed its name, which changes the text of all that uses it.
  bool checkTypes() {
    std::vector<uint64_t> Hashes = typeHashes(0);
    bool HasChanged = !std::equal(Types.Hashes.begin(), Types.Hashes.end(), Hashes.begin());
    if (HasChanged)
      sendTypes(Hashes, Effect::Changed);
    return HasChanged;
  }

  // A comdat is printed for as long as it has members.
  void checkComdats(const Module &M) {
    SetVector<const Comdat *> Used;
    std::vector<uint64_t> Hashes;
    for (const GlobalObject &Object : M.global_objects())
      if (Object.hasComdat() && Used.insert(Object.getComdat()))
        Hashes.push_back(Hash().add(Used.back()->getName()).add(uint64_t{Used.back()->getSelectionKind()}).value());
    if (Hashes != Comdats.Hashes)
      Writer.update(Comdats, Hashes, Effect::Changed, 0, [&](size_t Index) {
        return Print.other([&](raw_ostream &Out) { Used[Index]->print(Out); });
      });
  }

  // Looks for changes in all the metadata that was sent before.
  void checkMetadata(const Module &M) {
    std::vector<std::string> Lines;
    for (const NamedMDNode &List : M.named_metadata()) {
      for (const MDNode *Node : List.operands())
        Defined.note(*Node);
      Lines.push_back(Print.other([&](raw_ostream &Out) { List.print(Out, Defined.Slots); }).str());
    }
    replaceLines(Named, Lines);

    for (size_t Page = 0; Page < Pages.size(); ++Page) {
      std::vector<uint64_t> Hashes = nodeHashes(Page, {}, Page * PageSize + Pages[Page].Hashes.size());
      if (Hashes != Pages[Page].Hashes)
        sendPage(Page, Hashes, Effect::Changed);
    }
  }

  // The same for one node.
  void checkNode(const MDNode &Node) {
    size_t Number = Defined.numberOf(Node);
    if (Number >= SentNodes)
      return;
    uint64_t Hashed = HashNode(Node);
    if (Hashed == Pages[Number / PageSize].Hashes[Number % PageSize])
      return;
    std::vector<uint64_t> Hashes = Pages[Number / PageSize].Hashes;
    Hashes[Number % PageSize] = Hashed;
    sendPage(Number / PageSize, Hashes, Effect::Changed);
  }

  // Sends the definitions that items have begun to use.
  void sendNew() {
    while (SentNodes < Defined.Nodes.size()) {
      size_t Page = SentNodes / PageSize;
      if (Page == Pages.size())
        Pages.push_back(Writer.introduce(EntityKind::Metadata, std::to_string(Page * PageSize)));
      SentNodes = std::min(Defined.Nodes.size(), (Page + 1) * PageSize);
      sendPage(Page, nodeHashes(Page, Pages[Page].Hashes, SentNodes), Effect::Bookkeeping);
    }
    if (Groups.Hashes.size() < Defined.Groups.size()) {
      std::vector<uint64_t> Numbers(Defined.Groups.size());
      std::iota(Numbers.begin(), Numbers.end(), 0);
      Writer.update(Groups, Numbers, Effect::Bookkeeping, 0, [&](size_t Index) {
        return Print.other([&](raw_ostream &Out) {
          Out << "attributes #" << Index << " = { " << Defined.Groups[Index].getAsString(true) << " }";
        });
      });
    }
    if (Types.Hashes.size() < Defined.Structs.size())
      sendTypes(typeHashes(Types.Hashes.size()), Effect::Bookkeeping);
  }

  // How often `checkHeader`, `checkTypes` and the checks of metadata have found a change.
  size_t changes() const { return Changes; }

private:
  // Nodes are sent in pages, so that a new node does not rewrite a list of all of them.
  static constexpr size_t PageSize = 512;

  void replaceLines(Entity &Table, const std::vector<std::string> &Lines) {
    std::vector<uint64_t> Hashes;
    for (const std::string &Line : Lines)
      Hashes.push_back(Hash().add(Line).value());
    Changes += Hashes != Table.Hashes;
    if (Hashes != Table.Hashes)
      Writer.update(Table, Hashes, Effect::Changed, 0, [&](size_t Index) { return StringRef(Lines[Index]); });
  }

  // The first Kept hashes are taken as they were sent.
  std::vector<uint64_t> typeHashes(size_t Kept) {
    std::vector<uint64_t> Hashes(Types.Hashes.begin(), Types.Hashes.begin() + Kept);
    for (const StructType *Struct : drop_begin(Defined.Structs, Kept))
      Hashes.push_back(Hash().add(Struct).add(Struct->getName()).add(uint64_t{Struct->isOpaque()}).value());
    return Hashes;
  }

  void sendTypes(ArrayRef<uint64_t> Hashes, Effect What) {
    Changes += What == Effect::Changed;
    if (What == Effect::Changed)
      Types.Hashes.clear();
    Writer.update(Types, Hashes, What, 0, [&](size_t Index) {
      return Print.other([&](raw_ostream &Out) { Defined.Structs[Index]->print(Out); });
    });
  }

  // Extends Hashes to the node numbered End.
  std::vector<uint64_t> nodeHashes(size_t Page, std::vector<uint64_t> Hashes, size_t End) {
    for (size_t Number = Page * PageSize + Hashes.size(); Number < End; ++Number)
      Hashes.push_back(HashNode(*Defined.Nodes[Number]));
    return Hashes;
  }

  void sendPage(size_t Page, ArrayRef<uint64_t> Hashes, Effect What) {
    Changes += What == Effect::Changed;
    Writer.update(Pages[Page], Hashes, What, 0, [&](size_t Index) {
      return Print.node(*Defined.Nodes[Page * PageSize + Index], Pages[Page].KeepsText);
    });
  }

  EntityWriter &Writer;
  Definitions &Defined;
  Printer &Print;
  NodeHasher HashNode;
  Entity Header, Types, Comdats, Groups, Named;
  std::vector<Entity> Pages;
  size_t SentNodes = 0, Changes = 0;
};
} // namespace
