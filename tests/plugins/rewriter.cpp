// A plugin for MLIR. Each pass does one thing to additions, and most do it wrong.
#include "mlir/IR/PatternMatch.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace {
struct OnAddition : RewritePattern {
  explicit OnAddition(MLIRContext *Context) : RewritePattern("arith.addi", 1, Context) {}
};

struct AddToSubtract : OnAddition {
  using OnAddition::OnAddition;
  LogicalResult matchAndRewrite(Operation *Op, PatternRewriter &Rewriter) const override {
    Rewriter.replaceOp(Op, Rewriter.create(Op->getLoc(), Rewriter.getStringAttr("arith.subi"), Op->getOperands(), Op->getResultTypes()));
    return success();
  }
};

struct Abort : OnAddition {
  using OnAddition::OnAddition;
  LogicalResult matchAndRewrite(Operation *, PatternRewriter &) const override { abort(); }
};

struct OnlyWide : OnAddition {
  using OnAddition::OnAddition;
  LogicalResult matchAndRewrite(Operation *Op, PatternRewriter &Rewriter) const override { return Rewriter.notifyMatchFailure(Op, "it is not 64 bits wide"); }
};

enum Kind { Subtract, Crash, Convert, Spoil };

template <Kind Own> struct Rewriting : PassWrapper<Rewriting<Own>, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Rewriting)

  StringRef getArgument() const override { return std::array{"subtract", "crash", "convert", "spoil"}[Own]; }

  void runOnOperation() override {
    Operation *Root = this->getOperation();
    RewritePatternSet Patterns(Root->getContext());
    Patterns.add<std::tuple_element_t<Own, std::tuple<AddToSubtract, Abort, OnlyWide, Abort>>>(Root->getContext());
    ConversionTarget Target(*Root->getContext());
    Target.addIllegalOp(OperationName("arith.addi", Root->getContext()));
    if (Own == Spoil)
      Root->walk([](Operation *Op) { Op->getName().getStringRef() == "arith.addi" ? Op->eraseOperand(1) : void(); });
    else if (failed(Own == Convert ? applyPartialConversion(Root, Target, std::move(Patterns)) : applyPatternsGreedily(Root, std::move(Patterns))))
      this->signalPassFailure();
  }
};

struct Toy : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Toy)

  explicit Toy(MLIRContext *Context) : Dialect("toy", Context, TypeID::get<Toy>()) { allowUnknownOperations(); }
  static StringRef getDialectNamespace() { return "toy"; }
};
} // namespace

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Rewriter", "1", [] {
            PassRegistration<Rewriting<Subtract>>(), PassRegistration<Rewriting<Crash>>();
            PassRegistration<Rewriting<Convert>>(), PassRegistration<Rewriting<Spoil>>();
          }};
}

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Rewriter", "1", [](DialectRegistry *Registry) { Registry->insert<Toy>(); }};
}
