// Prints one item with LLVM's own printer, at a cost that does not depend on its surroundings.
//
// LLVM numbers unnamed values by walking the whole function. Instead each gets a name for the
// length of the call, which then becomes its lasting number: `%#12`. The names bypass the symbol
// table, so that nothing is left behind.
#pragma once

#include "Definitions.h"
#include "llvm/Support/SaveAndRestore.h"
#include <charconv>
#include <ctime>

namespace PASSLENS_NAMESPACE {
class Printer {
public:
  using Numbering = std::function<size_t(const Value &)>;

  Printer(Definitions &Defined, Numbering NumberOf)
      : Defined(Defined), NumberOf(std::move(NumberOf)), EmptyBody(BasicBlock::Create(Defined.Stage.getContext())) {}

  // Without KeepsText this only notes the definitions that the item uses. The text lasts until the
  // next call.
  StringRef item(const GlobalValue &Owner, Item It, bool KeepsText) {
    begin(KeepsText);
    SaveAndRestore<Module *> OnStage(const_cast<GlobalValue &>(Owner).Parent, &Defined.Stage);
    // This keeps the slot tracker from walking the function.
    Defined.Slots.F = dyn_cast<Function>(&Owner);
    if (It.What == Item::Header)
      symbol(Owner);
    else if (It.What == Item::Label)
      label(*static_cast<const BasicBlock *>(It.Address));
    else if (It.What == Item::Record)
      record(*static_cast<const DebugRecord *>(It.Address));
    else if (It.What == Item::Instruction)
      instruction(*static_cast<const Instruction *>(It.Address));
    else
      Out << '}';
    return finish();
  }

  StringRef node(const MDNode &Node, bool KeepsText) {
    begin(KeepsText);
    for (const MDOperand &Operand : Node.operands())
      prepare(Operand.get());
    if (Printing)
      Node.print(Out, Defined.Slots);
    return finish();
  }

  StringRef other(function_ref<void(raw_ostream &)> Print) {
    begin(true);
    Print(Out);
    return finish();
  }

private:
  void begin(bool KeepsText) {
    Printing = KeepsText;
    Raw.clear();
  }

  void instruction(const Instruction &I) {
    prepare(&I);
    for (const Value *Operand : I.operand_values())
      prepare(Operand);
    if (const auto *Phi = dyn_cast<PHINode>(&I))
      for (const BasicBlock *Block : Phi->blocks())
        prepare(Block);
    if (const auto *Address = dyn_cast<GetElementPtrInst>(&I))
      Defined.note(Address->getSourceElementType());
    if (const auto *Slot = dyn_cast<AllocaInst>(&I))
      Defined.note(Slot->getAllocatedType());
    if (const auto *Call = dyn_cast<CallBase>(&I))
      prepare(Call->getAttributes());
    if (const auto *Relocation = dyn_cast<GCRelocateInst>(&I))
      prepare(Relocation->getBasePtr()), prepare(Relocation->getDerivedPtr());
    prepareAttachments(I);
    if (Printing)
      I.print(Out, Defined.Slots);
  }

  void record(const DebugRecord &Record) {
    forEachPart(Record, [&](const Metadata *Part) { prepare(Part); });
    if (!Printing)
      return;
    Record.print(Out << "    ", Defined.Slots, false);
  }

  // A tab stands for the padding, whose width depends on the block's final number.
  void label(const BasicBlock &Block) {
    if (!Printing)
      return;
    auto Name = [&](const BasicBlock &Named) {
      prepare(&Named);
      Named.printAsOperand(Out, false, Defined.Slots);
    };
    Name(Block);
    Out << (Block.isEntryBlock() ? ":" : pred_empty(&Block) ? ":\t; No predecessors!" : ":\t; preds = ");
    ListSeparator Comma;
    if (!Block.isEntryBlock())
      for (const BasicBlock *Predecessor : predecessors(&Block)) {
        Out << Comma;
        Name(*Predecessor);
      }
  }

  void symbol(const GlobalValue &Global) {
    prepare(&Global);
    Defined.note(Global.getValueType());
    for (const Value *Operand : Global.operand_values())
      prepare(Operand);
    if (const auto *Object = dyn_cast<GlobalObject>(&Global))
      prepareAttachments(*Object);
    if (const auto *Variable = dyn_cast<GlobalVariable>(&Global))
      prepare(Variable->getAttributes());
    const auto *F = dyn_cast<Function>(&Global);
    if (F)
      prepare(F->getAttributes());
    if (Printing && F && !F->empty())
      header(const_cast<Function &>(*F));
    else if (Printing)
      Global.print(Out, Defined.Slots);
  }

  // LLVM prints a header only with its body, so the body steps aside for an empty block.
  void header(Function &F) {
    for (const Argument &Parameter : F.args())
      prepare(&Parameter);
    auto &Blocks = (simple_ilist<BasicBlock> &)F.BasicBlocks;
    simple_ilist<BasicBlock> Body;
    Body.splice(Body.end(), Blocks);
    Blocks.push_back(*EmptyBody);
    static_cast<const Value &>(F).print(Out, Defined.Slots);
    Blocks.remove(*EmptyBody);
    Blocks.splice(Blocks.end(), Body);
    Raw.resize(Raw.rfind('{') + 1);
  }

  void prepare(const Value *V) {
    if (!V)
      return;
    Defined.note(V->getType());
    if (const auto *Wrapped = dyn_cast<MetadataAsValue>(V))
      return prepare(Wrapped->getMetadata());
    if (isa<GlobalValue>(V) || isa<Instruction>(V) || isa<BasicBlock>(V) || isa<Argument>(V))
      return lendName(const_cast<Value &>(*V));
    if (const auto *Address = dyn_cast<GEPOperator>(V))
      Defined.note(Address->getSourceElementType());
    if (const auto *Address = dyn_cast<BlockAddress>(V))
      prepare(Address->getFunction()), prepare(Address->getBasicBlock());
    if (const auto *Composite = dyn_cast<Constant>(V))
      for (const Value *Operand : Composite->operand_values())
        prepare(Operand);
  }

  void prepare(const Metadata *Data) {
    if (const auto *Wrapped = dyn_cast_or_null<ValueAsMetadata>(Data))
      prepare(Wrapped->getValue());
    else if (const auto *List = dyn_cast_or_null<DIArgList>(Data))
      for (const ValueAsMetadata *Argument : List->getArgs())
        prepare(Argument);
    else if (const auto *Node = dyn_cast_or_null<MDNode>(Data))
      Defined.note(*Node);
  }

  void prepare(AttributeList List) {
    Defined.note(List);
    prepare(List.getFnAttrs());
  }

  void prepare(AttributeSet Set) {
    if (Set.hasAttributes())
      Group = Defined.numberOf(Set);
  }

  template <typename Holder> void prepareAttachments(const Holder &Attached) {
    Attachments All;
    Attached.getAllMetadata(All);
    for (const auto &Attachment : All)
      Defined.note(*Attachment.second);
  }

  void lendName(Value &V) {
    if (!Printing || V.hasName() || V.getType()->isVoidTy())
      return;
    char Name[32], *End = std::copy(Mark.begin(), Mark.end(), Name);
    End = std::to_chars(End, std::end(Name) - 1, NumberOf(V)).ptr;
    *End = '\0';
    V.setValueName(new (Lent.Allocate(sizeof(ValueName) + sizeof Name, alignof(ValueName))) ValueName(End - Name, &V));
    memcpy(const_cast<char *>(V.getValueName()->getKeyData()), Name, End - Name + 1);
    Borrowers.push_back(&V);
  }

  // Takes the lent names back, and puts lasting numbers in place of what LLVM could not number.
  StringRef finish() {
    for (Value *Borrower : Borrowers)
      Borrower->setValueName(nullptr);
    Borrowers.clear();
    Lent.Reset();

    Text.clear();
    for (StringRef Rest = Raw.str().trim('\n'); !Rest.empty();) {
      size_t Length = std::find_if(Rest.begin(), Rest.end(), [](char Next) { return Next == '"' || Next == '-'; }) - Rest.begin();
      Text.append(Rest.take_front(Length));
      Rest = Rest.drop_front(Length);
      if (Rest.consume_front(Mark))
        Text.push_back('#');
      else if (endsWith(Text, " #") && Rest.consume_front("-1"))
        Text.append(std::to_string(Group));
      else if (Rest.consume_front("-"))
        Text.push_back('-');
      else if (Rest.consume_front("\""))
        appendQuoted(Rest);
    }
    return Text;
  }

  // LLVM prints an unnamed type as its address.
  void appendQuoted(StringRef &Rest) {
    StringRef Quoted;
    std::tie(Quoted, Rest) = Rest.split('"');
    uintptr_t Address = 0;
    if (endsWith(Text, "%") && startsWith(Quoted, "type 0x") && !Quoted.drop_front(7).getAsInteger(16, Address))
      Text.append(std::to_string(Defined.numberOf(reinterpret_cast<const void *>(Address))));
    else
      Text.append({"\"", Quoted, "\""});
  }

  // It needs no quotes, which are slow to print, and no input can know it beforehand.
  static std::string randomMark() {
    std::string Made = "-";
    for (uint64_t Bits = Hash().add(&Made).add(static_cast<uint64_t>(clock())).value(); Made.size() < 9; Bits /= 52)
      Made += static_cast<char>((Bits % 2 ? 'a' : 'A') + Bits / 2 % 26);
    return Made;
  }

  // What a lent name starts with.
  const std::string Mark = randomMark();
  Definitions &Defined;
  Numbering NumberOf;
  std::unique_ptr<BasicBlock> EmptyBody;
  bool Printing = false;
  // An item refers to one attribute group at most.
  size_t Group = 0;
  BumpPtrAllocator Lent;
  std::vector<Value *> Borrowers;
  SmallString<256> Raw, Text;
  raw_svector_ostream Out{Raw};
};
} // namespace
