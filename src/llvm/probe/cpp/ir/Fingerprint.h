// Hashes all that LLVM would print of an item, much faster than printing it.
//
// Types, attributes, simple constants and metadata nodes live as long as their context, so their
// addresses stand for them. Other addresses can be reused, so those values are hashed by content.
#pragma once

#include "../support/Compat.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicInst.h"

namespace PASSLENS_NAMESPACE {
class Hash {
public:
  Hash &add(uint64_t Word) {
    __uint128_t Product = static_cast<__uint128_t>(State ^ Word) * 0x9e3779b97f4a7c15ULL;
    State = static_cast<uint64_t>(Product) ^ static_cast<uint64_t>(Product >> 64);
    return *this;
  }
  Hash &add(const void *Address) { return add(reinterpret_cast<uintptr_t>(Address)); }
  Hash &add(StringRef Text) {
    add(uint64_t{Text.size()});
    uint64_t Word = 0;
    if (Text.size() < sizeof Word) {
      for (unsigned char Letter : Text)
        Word = Word << 8 | Letter;
      return add(Word);
    }
    // The last word may overlap the one before it.
    for (size_t At = 0; At < Text.size(); At += sizeof Word) {
      memcpy(&Word, Text.data() + std::min(At, Text.size() - sizeof Word), sizeof Word);
      add(Word);
    }
    return *this;
  }
  // The top bit is clear, as DenseMap reserves the highest keys.
  uint64_t value() const { return State >> 1; }

private:
  uint64_t State = 0x243f6a8885a308d3ULL;
};

// One line of a function, or a few for a switch or a header.
struct Item {
  enum Kind : uint8_t { Header, Label, Record, Instruction, Closing };
  const void *Address;
  Kind What;
  // Whether it is an instruction, and no debug intrinsic.
  bool IsCounted = false;

  bool isValue() const { return What == Label || What == Instruction; }
};

using Attachments = SmallVector<std::pair<unsigned, MDNode *>, 8>;

// Identity gives the word that stands for a global, for a value of the function, and for a block whose address is taken.
template <typename Identity> class Fingerprint {
public:
  // Without ForText the hashes still tell whether a function changed, but not which lines read otherwise:
  // a local value's name and type then count only where it is defined.
  Fingerprint(Identity Of, bool ForText) : Of(Of), ForText(ForText) {}

  uint64_t item(Item It) {
    switch (It.What) {
    case Item::Header:
      return symbol(*static_cast<const GlobalValue *>(It.Address));
    case Item::Label:
      return label(*static_cast<const BasicBlock *>(It.Address));
    case Item::Record:
      return record(*static_cast<const DebugRecord *>(It.Address));
    case Item::Instruction:
      return instruction(*static_cast<const Instruction *>(It.Address));
    case Item::Closing:
      break;
    }
    return 0;
  }

  // Calls Visit(Item, Hash) for each item of the block.
  template <typename Visitor> void block(const BasicBlock &Block, Visitor Visit) {
    Visit(Item{&Block, Item::Label}, label(Block));
    for (const Instruction &I : Block) {
      forEachDebugRecord(I, [&](const DebugRecord &Record) { Visit(Item{&Record, Item::Record}, record(Record)); });
      Visit(Item{&I, Item::Instruction, !isa<DbgInfoIntrinsic>(I)}, instruction(I));
    }
  }

  uint64_t instruction(const Instruction &I) {
    Hash H;
    local(H, I);
    H.add(I.getValueID() | uint64_t{I.SubclassOptionalData} << 8 | uint64_t{I.SubclassData} << 16);
    for (const Value *Operand : I.operand_values())
      value(H, Operand);
    extras(H, I);
    H.add(I.getDebugLoc().getAsMDNode());
    if (I.hasMetadataOtherThanDebugLoc()) {
      Attachments Attached;
      I.getAllMetadataOtherThanDebugLoc(Attached);
      attachments(H, Attached);
    }
    return H.value();
  }

  uint64_t label(const BasicBlock &Block) {
    Hash H;
    local(H, Block);
    H.add(uint64_t{&Block == &Block.getParent()->front()});
    for (const BasicBlock *Predecessor : predecessors(&Block))
      value(H, Predecessor);
    return H.value();
  }

  uint64_t record(const DebugRecord &Record) {
    Hash H;
    uint64_t Kind = forEachPart(Record, [&](const Metadata *Part) { metadata(H, Part); });
    return H.add(Kind).value();
  }

  // A function's header, or all of another global.
  uint64_t symbol(const GlobalValue &Global) {
    Hash H = surface(Global);
    if (const auto *F = dyn_cast<Function>(&Global)) {
      // A declaration's arguments are made on first use, and not printed.
      if (!F->empty())
        for (const Argument &Parameter : F->args())
          local(H, Parameter);
      value(H, F->hasPersonalityFn() ? F->getPersonalityFn() : nullptr);
      value(H, F->hasPrefixData() ? F->getPrefixData() : nullptr);
      value(H, F->hasPrologueData() ? F->getPrologueData() : nullptr);
    } else {
      for (const Value *Operand : Global.operand_values())
        value(H, Operand);
    }
    return H.value();
  }

  // What can be hashed of a global in constant time.
  static Hash surface(const GlobalValue &Global) {
    Hash H;
    H.add(Global.getName()).add(Global.getType()).add(Global.getValueType());
    H.add(uint64_t{Global.getLinkage()} | uint64_t{Global.getVisibility()} << 8 |
          static_cast<uint64_t>(Global.getUnnamedAddr()) << 16 | uint64_t{Global.getDLLStorageClass()} << 24 |
          uint64_t{Global.getThreadLocalMode()} << 32 | uint64_t{Global.isDSOLocal()} << 40 |
          uint64_t{Global.isDeclaration()} << 41 | uint64_t{Global.SubClassData} << 44);
    H.add(sanitizerFlagsOf(Global));
    if (Global.hasPartition())
      H.add(Global.getPartition());
    if (const auto *Object = dyn_cast<GlobalObject>(&Global)) {
      H.add(Object->getSection()).add(Object->hasComdat() ? Object->getComdat()->getName() : "");
      Attachments Attached;
      Object->getAllMetadata(Attached);
      attachments(H, Attached);
    }
    if (const auto *F = dyn_cast<Function>(&Global))
      H.add(F->getAttributes().getRawPointer()).add(uint64_t{F->getCallingConv()}).add(F->hasGC() ? F->getGC() : "");
    if (const auto *Variable = dyn_cast<GlobalVariable>(&Global))
      H.add(Variable->getAttributes().SetNode)
          .add(uint64_t{Variable->isConstant()} | uint64_t{Variable->isExternallyInitialized()} << 1);
    return H;
  }

  // The parts of a node that a pass can replace.
  uint64_t node(const MDNode &Node) {
    Hash H;
    H.add(&Node).add(uint64_t{Node.isDistinct()});
    for (const MDOperand &Operand : Node.operands())
      metadata(H, Operand.get());
    return H.value();
  }

private:
  void local(Hash &H, const Value &V) {
    H.add(Of.local(&V) ^ reinterpret_cast<uintptr_t>(V.getType()) << 16);
    if (V.hasName())
      H.add(V.getName());
  }

  void value(Hash &H, const Value *V) {
    if (V && (isa<Instruction>(V) || isa<BasicBlock>(V) || isa<Argument>(V)))
      ForText ? local(H, *V) : void(H.add(Of.local(V)));
    else if (!V || isa<ConstantData>(V))
      H.add(V);
    else
      compound(H, *V);
  }

  LLVM_ATTRIBUTE_NOINLINE void compound(Hash &H, const Value &V) {
    if (const auto *Global = dyn_cast<GlobalValue>(&V)) {
      H.add(Of.global(*Global)).add(V.getType());
    } else if (const auto *Wrapped = dyn_cast<MetadataAsValue>(&V)) {
      metadata(H, Wrapped->getMetadata());
    } else if (const auto *Composite = dyn_cast<Constant>(&V)) {
      H.add(V.getType()).add(V.getValueID() | uint64_t{V.SubclassOptionalData} << 8);
      if (const auto *Expression = dyn_cast<ConstantExpr>(&V)) {
        H.add(uint64_t{Expression->getOpcode()});
        forEachDetail(*Expression, [&](auto Detail) { H.add(static_cast<uint64_t>(Detail)); });
      }
      if (const auto *Address = dyn_cast<GEPOperator>(&V))
        H.add(Address->getSourceElementType());
      if (const auto *Address = dyn_cast<BlockAddress>(&V)) {
        H.add(Of.addressed(*Address->getBasicBlock())).add(Address->getBasicBlock()->getName());
        return value(H, Address->getFunction());
      }
      for (const Value *Operand : Composite->operand_values())
        value(H, Operand);
    } else {
      H.add(&V);
    }
  }

  void metadata(Hash &H, const Metadata *Data) {
    if (const auto *Wrapped = dyn_cast_or_null<ValueAsMetadata>(Data))
      value(H, Wrapped->getValue());
    else if (const auto *List = dyn_cast_or_null<DIArgList>(Data))
      for (const ValueAsMetadata *Argument : List->getArgs())
        metadata(H, Argument);
    else
      H.add(Data);
  }

  static void attachments(Hash &H, const Attachments &Attached) {
    for (const auto &Attachment : Attached)
      H.add(uint64_t{Attachment.first}).add(Attachment.second);
  }

  // What an instruction keeps outside its operands and its flag bits.
  void extras(Hash &H, const Instruction &I) {
    auto Numbers = [&](auto List) {
      for (auto Number : List)
        H.add(static_cast<uint64_t>(Number));
    };
    switch (I.getOpcode()) {
    case Instruction::Call:
    case Instruction::Invoke:
    case Instruction::CallBr: {
      const auto &Call = cast<CallBase>(I);
      H.add(Call.getAttributes().getRawPointer()).add(Call.getFunctionType());
      if (Call.hasOperandBundles())
        for (const CallBase::BundleOpInfo &Bundle : Call.bundle_op_infos())
          H.add(Bundle.Tag).add(uint64_t{Bundle.Begin});
      // LLVM prints these in a comment.
      if (const auto *Relocation = dyn_cast<GCRelocateInst>(&Call))
        value(H, Relocation->getBasePtr()), value(H, Relocation->getDerivedPtr());
      break;
    }
    case Instruction::PHI:
      for (const BasicBlock *Block : cast<PHINode>(I).blocks())
        value(H, Block);
      break;
    case Instruction::Switch:
      for (const auto &Case : cast<SwitchInst>(I).cases())
        H.add(Case.getCaseValue());
      break;
    case Instruction::GetElementPtr:
      H.add(cast<GetElementPtrInst>(I).getSourceElementType());
      break;
    case Instruction::Alloca:
      H.add(cast<AllocaInst>(I).getAllocatedType());
      break;
    case Instruction::Load:
      H.add(uint64_t{cast<LoadInst>(I).getSyncScopeID()});
      break;
    case Instruction::Store:
      H.add(uint64_t{cast<StoreInst>(I).getSyncScopeID()});
      break;
    case Instruction::Fence:
      H.add(uint64_t{cast<FenceInst>(I).getSyncScopeID()});
      break;
    case Instruction::AtomicRMW:
      H.add(uint64_t{cast<AtomicRMWInst>(I).getSyncScopeID()});
      break;
    case Instruction::AtomicCmpXchg:
      H.add(uint64_t{cast<AtomicCmpXchgInst>(I).getSyncScopeID()});
      break;
    case Instruction::ShuffleVector:
      Numbers(cast<ShuffleVectorInst>(I).getShuffleMask());
      break;
    case Instruction::ExtractValue:
      Numbers(cast<ExtractValueInst>(I).getIndices());
      break;
    case Instruction::InsertValue:
      Numbers(cast<InsertValueInst>(I).getIndices());
      break;
    default:
      break;
    }
  }

  Identity Of;
  bool ForText;
};
} // namespace
