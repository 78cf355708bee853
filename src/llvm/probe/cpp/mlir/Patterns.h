// Notes the patterns that one step applies, and those that a conversion tries in vain.
#pragma once

#include "Events.h"
#include "mlir/IR/PatternMatch.h"
#include <map>

namespace PASSLENS_NAMESPACE {
struct Touched {
  explicit Touched(Operation &Op) : Identity(identityOf(Op)), Name(nameOf(Op)) {}
  uint64_t Identity;
  StringRef Name;
};

struct Rewrite {
  StringRef Pattern;
  Touched Root;
  Location Loc;
  SmallVector<Touched, 2> Made, Modified;
};

// An operation on which no pattern of a conversion succeeded.
struct Refusal {
  StringRef Name;
  Location Loc;
  // Each with its reason, if it gave one.
  std::vector<std::pair<StringRef, std::string>> Tried;
};

// The arguments of PatternApplicator::matchAndRewrite.
struct Match {
  using CanApply = function_ref<bool(const mlir::Pattern &)>;
  using OnFailure = function_ref<void(const mlir::Pattern &)>;
  using OnSuccess = function_ref<LogicalResult(const mlir::Pattern &)>;

  LogicalResult call(void *Real, CanApply Can, OnFailure Failed, OnSuccess Succeeded) const {
    using Function = LogicalResult (*)(void *, Operation *, mlir::PatternRewriter *, CanApply, OnFailure, OnSuccess);
    return reinterpret_cast<Function>(Real)(Applicator, Op, Rewriter, Can, Failed, Succeeded);
  }

  void *Applicator;
  Operation *Op;
  mlir::PatternRewriter *Rewriter;
  CanApply *Can;
  OnFailure *Failed;
  OnSuccess *Succeeded;
};

class Patterns {
public:
  std::vector<Rewrite> Rewrites;
  std::vector<Refusal> Refusals;
  StringRef Running;

  LogicalResult apply(void *Real, const Match &Call) {
    mlir::OpBuilder::Listener *Own = Call.Rewriter->getListener();
    Listener Heard(Own, Rewrite{"", Touched(*Call.Op), Call.Op->getLoc(), {}, {}});
    Refusal Refused{Heard.Noted.Root.Name, Heard.Noted.Loc, {}};
    size_t Before = Rewrites.size();
    // The greedy driver has no use for this callback, unless it has a listener or assertions.
    bool IsConversion = Heard.WantsReason = bool(*Call.Failed);
    auto Can = [&](const mlir::Pattern &Tried) {
      if (*Call.Can && !(*Call.Can)(Tried))
        return false;
      Running = Heard.Noted.Pattern = Tried.getDebugName();
      Call.Rewriter->setListener(&Heard);
      return true;
    };
    // A conversion goes on with what the pattern made, and undoes it all if that stays illegal.
    auto Succeeded = [&](const mlir::Pattern &Applied) {
      Call.Rewriter->setListener(Own), Running = "";
      Heard.Noted.Pattern = kept(Heard.Noted.Pattern);
      Rewrites.push_back(Heard.Noted);
      if (!*Call.Succeeded || succeeded((*Call.Succeeded)(Applied)))
        return success();
      Heard.Reason = "It applied, but what it made could not be converted";
      return failure();
    };
    auto Failed = [&](const mlir::Pattern &Tried) {
      Call.Rewriter->setListener(Own), Running = "";
      Rewrites.erase(Rewrites.begin() + Before, Rewrites.end());
      Heard.Noted.Made.clear(), Heard.Noted.Modified.clear();
      if (IsConversion)
        Refused.Tried.emplace_back(kept(Tried.getDebugName()), std::exchange(Heard.Reason, "")), (*Call.Failed)(Tried);
    };
    LogicalResult Result = Call.call(Real, Can, Failed, Succeeded);
    if (IsConversion && failed(Result))
      Refusals.push_back(std::move(Refused));
    return Result;
  }

private:
  // A name may live no longer than its pattern.
  StringRef kept(StringRef Name) {
    std::string &Copy = Names[{Name.data(), Name.size()}];
    return Copy.empty() ? Copy = Name.str() : Copy;
  }

  struct Listener : mlir::RewriterBase::ForwardingListener {
    Listener(mlir::OpBuilder::Listener *Next, Rewrite Noted) : ForwardingListener(Next), Noted(std::move(Noted)) {}

    void notifyOperationInserted(Operation *Op, mlir::OpBuilder::InsertPoint Previous) override {
      if (!Previous.isSet())
        Noted.Made.emplace_back(*Op);
      ForwardingListener::notifyOperationInserted(Op, Previous);
    }

    void notifyOperationModified(Operation *Op) override {
      Noted.Modified.emplace_back(*Op);
      ForwardingListener::notifyOperationModified(Op);
    }

    void notifyMatchFailure(Location Loc, function_ref<void(mlir::Diagnostic &)> Explain) override {
      if (WantsReason && !isBorrowed()) {
        mlir::Diagnostic Said(Loc, mlir::DiagnosticSeverity::Remark);
        Explain(Said), Reason = Said.str();
      }
      ForwardingListener::notifyMatchFailure(Loc, Explain);
    }

    Rewrite Noted;
    std::string Reason;
    bool WantsReason = false;
  };

  std::map<std::pair<const char *, size_t>, std::string> Names;
};
} // namespace
